"""The Python API. The commands call it, and nothing beneath it."""
