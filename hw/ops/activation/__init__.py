"""Operators that turn a layer's sums into levels or classes."""
