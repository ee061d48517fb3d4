"""Thin shells over the API: the command and the editor server."""
