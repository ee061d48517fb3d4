"""Tree to program: names, constructs and the graph of layers."""
