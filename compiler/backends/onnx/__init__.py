"""Plan and named weights to an ONNX model, without TensorFlow."""
