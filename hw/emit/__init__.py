"""Writes the RTL of a design: its nodes, the wiring between them and the shell round them."""
