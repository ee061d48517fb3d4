"""Readers, splits and encoders. Nothing here imports TensorFlow."""
