"""What goes to the board."""
