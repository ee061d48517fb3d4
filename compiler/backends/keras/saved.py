"""Saved Keras models: reading one safely, and writing one as a SavedModel."""

import inspect
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from ...common.diagnostics import failure
from ...common.wording import shorten
from ...plan import Plan
from ...plan.keras_calls import KerasCall, with_callable_inputs
from .isolation import own_seeds, own_settings
from .libraries import keras, tf
from .network import make


def load_safely(path: Path) -> Any:
    try:
        with own_settings(), own_seeds(), warnings.catch_warnings(action="ignore"):
            return keras.saving.load_model(path.absolute(), safe_mode=True)
    except Exception as error:  # A damaged or foreign file makes Keras and h5py raise errors of many kinds.
        raise failure("bad-file", path, f"Keras cannot load this in safe mode: {shorten(str(error), 300)}") from error


def configuration(path: Path) -> dict[str, Any]:
    """The model as this version of Keras describes it, whichever version saved it."""
    return dict(keras.saving.serialize_keras_object(load_safely(path)))


def configuration_of(call: KerasCall) -> dict[str, Any]:
    """How a saved model describes the layer that this call makes."""
    with own_seeds():
        return dict(keras.saving.serialize_keras_object(make(call)))


def default_arguments(serialized: dict[str, Any]) -> dict[str, Any]:
    """Those of one of Keras's own classes, and of its bases."""
    module = str(serialized.get("module"))
    if module.partition(".")[0] != "keras":
        return {}
    bases: list[Any] = getattr(import_module(module), serialized["class_name"], object).mro()[::-1]
    parameters = (it for base in bases for it in inspect.signature(base.__init__).parameters.values())
    return {it.name: it.default for it in parameters if it.default is not it.empty}


def _with_named_outputs(model: Any, plan: Plan) -> tuple[Any, list[Any]]:
    """An export keeps the names of a dict of outputs, but not those of a list. Also the inputs' signature."""
    outputs = {output.keras_name: tensor for output, tensor in zip(plan.model.outputs, model.outputs, strict=True)}
    specs = [tf.TensorSpec((None, it.width), tf.float32, it.keras_name) for it in plan.model.inputs]
    return keras.Model(model.input, outputs), specs if len(specs) == 1 else [specs]


@own_settings()
def export_saved_model(model: Any, plan: Plan, folder: Path) -> None:
    named, signature = _with_named_outputs(model, with_callable_inputs(plan))
    with warnings.catch_warnings(action="ignore"):
        named.export(str(folder), verbose=False, input_signature=signature)
