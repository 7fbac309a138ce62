"""The ways to run a network: in floating point, in integers, in RTL and on a board."""
