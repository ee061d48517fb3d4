"""TensorFlow and Keras. They come from here, so that whichever module needs them first loads them quietly."""

from .startup import import_quietly

import_quietly()

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

__all__ = ["keras", "tf"]
