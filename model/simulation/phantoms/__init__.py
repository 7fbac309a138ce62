"""Simulated pairs with known targets: what to train on without data, and how to score on them."""
