"""Reads RTL with tools that we did not write: slang, Verilator's lint, and ABC's model checker."""
