"""A static timing estimate of Yosys's netlist, for use before Vivado has placed and routed the core."""
