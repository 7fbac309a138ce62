"""Finds the best network that a board can run at a given rate."""
