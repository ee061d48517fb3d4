"""report.html, and the diagram of the network."""
