"""Plan to Keras model, and the fused training loop. Only this package imports TensorFlow and Keras."""

from .startup import import_quietly

import_quietly()
