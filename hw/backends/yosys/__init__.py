"""Synthesis with Yosys, which gives a core's cells without Vivado."""
