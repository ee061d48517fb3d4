"""Whether TensorFlow sees a GPU. Loading it takes seconds, so it is not loaded to ask where nothing suggests one."""

import shutil
import sys
from pathlib import Path

_DRIVER_TOOLS = ("nvidia-smi", "rocm-smi")
_PLUGINS = "tensorflow-plugins"
"""The folder in which packages such as tensorflow-metal put their devices."""


def sees_gpu() -> bool:
    if (loaded := sys.modules.get("tensorflow")) is not None:
        return bool(loaded.config.list_physical_devices("GPU"))
    if not _sign_of_gpu():
        return False
    from .libraries import tf

    return bool(tf.config.list_physical_devices("GPU"))


def _sign_of_gpu() -> bool:
    has_plugin = any(Path(folder, _PLUGINS).is_dir() for folder in sys.path)
    return has_plugin or any(map(shutil.which, _DRIVER_TOOLS))
