"""Synthesis with Yosys, to count resources and levels of logic without Vivado."""
