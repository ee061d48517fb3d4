"""Divides the rows into parts, in the same way whether they are in memory or streamed."""
