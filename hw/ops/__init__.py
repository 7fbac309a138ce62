"""One module an operator, with its RTL beside it."""
