"""What a build found, for people and for scripts."""
