"""What every operator is built on: the graph, its tensors, and the models of time and cost."""
