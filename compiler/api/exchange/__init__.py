"""Ways out of mlpspec and the way in: `mlp export` and `mlp import`."""
