"""Architectures, generators, discriminators and checkpoints, and running a network on a frame."""
