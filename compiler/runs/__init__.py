"""The run folder: writes it, reads it and predicts from it. Nothing here imports TensorFlow."""
