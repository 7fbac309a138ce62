"""Operators that store, copy, join or regroup streams, and change no value."""
