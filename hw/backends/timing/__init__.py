"""A static timing estimate of Yosys's netlist, for use before Vivado has placed and routed the core.

Yosys's own `sta` knows no delay for a net, which is most of a path's time. OpenSTA needs a Liberty library,
and AMD publishes none for these parts.
"""
