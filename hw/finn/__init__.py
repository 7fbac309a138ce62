"""All that speaks to FINN: a design as its graph, and the classes of that graph's nodes."""
