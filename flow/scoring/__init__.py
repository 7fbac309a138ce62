"""A network's quality, and the verdict that decides whether it may be deployed."""
