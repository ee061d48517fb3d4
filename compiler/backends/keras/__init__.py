"""Plan to Keras model, and the fused training loop. Its modules get TensorFlow and Keras from `libraries`."""
