"""Executes a plan: data, then the back end, then the run folder."""
