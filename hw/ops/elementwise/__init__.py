"""Operators that combine streams value by value."""
