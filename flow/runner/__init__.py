"""Runs stages, each only when something that it depends on has changed."""
