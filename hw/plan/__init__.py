"""Folding, the schedule and the FIFOs: from a lowered graph to a design that suits a board."""
