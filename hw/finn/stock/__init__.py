"""The way through stock FINN: its own transformations, a few steps of ours, and files for its builder."""
