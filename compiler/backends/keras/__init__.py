"""Plan to Keras model, and the TensorFlow loop. Its modules get TensorFlow and Keras from `libraries`."""
