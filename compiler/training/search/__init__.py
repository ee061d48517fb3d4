"""Many models from one spec: cross-validation, and the search over a `tune` block."""
