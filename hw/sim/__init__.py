"""Runs a design: in exact integers on the host, and in Verilator."""
