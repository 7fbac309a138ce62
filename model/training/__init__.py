"""Recipes, batches, losses, optimizers and the loop."""
