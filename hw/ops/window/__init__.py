"""Operators that move pixels about the frame: line buffers, borders, pooling and enlargement."""
