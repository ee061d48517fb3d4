"""Encoders: each is fitted on training rows to a step that plain JSON describes."""
