"""Scores finished predictions in the user's units, with NumPy alone."""
