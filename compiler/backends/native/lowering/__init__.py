"""From TensorFlow's operations to primitives."""
