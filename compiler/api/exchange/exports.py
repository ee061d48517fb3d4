"""Writes a run or a spec as ONNX, as a SavedModel, or as a plain Keras program."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from ...common.diagnostics import MlpError, failure
from ...common.files import PARTIAL, PathLike, file_error, read_bytes, replacing, write_text
from ...common.progress import Progress
from ...data.fitted import Fitted
from ...plan import Plan
from ...plan.document import json_text, parse_versioned
from ...plan.keras_calls import with_callable_inputs
from ...runs import folder as files
from ...runs.guard import refuse_harm
from ...runs.interface import INTERFACE_VERSION, ONNX_KEY, SAVED_MODEL_FILE, Interface
from ...runs.run import StoredRun
from ...runs.soundness import stored_encoders
from ...training.session import training_data_of
from ...training.training_data import TrainingData
from ..compiling import CompiledPlan, compile
from .arrays import write_arrays
from .script import keras_script

Format = Literal["onnx", "saved_model", "python"]


def export(source: StoredRun | CompiledPlan | PathLike, to: Format, out: PathLike) -> list[Path]:
    """The paths that it wrote. It never overwrites one. A spec's model is untrained.

    `source` is a run or a compiled plan, or the path of a run, a spec or a plan.
    """
    if to not in get_args(Format):
        raise ValueError(f"`to` is one of {', '.join(get_args(Format))}, not {to!r}")
    if isinstance(source, str | os.PathLike):
        source = StoredRun(Path(source)) if os.path.isdir(source) else compile(source)  # noqa: PTH112
    out = Path(out)
    written = [out, out.with_suffix(".npz")] if to == "python" and source.plan.data.source else [out]
    for path in written:
        if os.path.lexists(path) or written.count(path) > 1:
            raise failure("cannot-write", path, "this exists already, and an export never overwrites anything")
        refuse_harm(path)
    if to == "python":
        _write_program(source, *written)
        return written
    plan, fitted = _fitted(source)
    interface = json_text(Interface.of(with_callable_inputs(plan) if to == "saved_model" else plan, fitted))
    (_write_onnx if to == "onnx" else _write_saved_model)(source, plan, fitted, interface, out)
    return written


def load_interface(path: str | os.PathLike[str]) -> Interface:
    """The encoders and class names that an exported ONNX file or SavedModel folder carries."""
    if Path(path).is_dir():
        content = read_bytes(Path(path) / SAVED_MODEL_FILE)
    else:
        content = next((it.value for it in _read_onnx(Path(path)).metadata_props if it.key == ONNX_KEY), "{}").encode()
    try:
        return Interface.from_document(parse_versioned(content, path, "export of mlpspec", INTERFACE_VERSION))
    except msgspec.ValidationError as error:
        raise failure("bad-file", path, f"the encoders in this export are damaged: {error}") from error


def _fitted(source: StoredRun | CompiledPlan) -> tuple[Plan, Fitted]:
    if isinstance(source, StoredRun):
        return source.plan, stored_encoders(source.folder, source.plan)
    if source.plan.data.source is None:
        return source.plan, Fitted({}, {}, {})
    plan, dataset = source.with_data(Progress())
    return plan, dataset.fitted


def _keras_model(source: StoredRun | CompiledPlan, plan: Plan, fitted: Fitted) -> Any:
    from ...backends.keras.network import Network
    from ...backends.keras.saved import load_safely

    if not isinstance(source, StoredRun):
        return Network(plan, fitted.targets).model
    path = source.folder.checked(files.KERAS_MODEL)
    try:
        model = load_safely(path)
    except MlpError as error:
        raise files.damaged(path, error.diagnostics[0].message) from error
    found = [tensor.shape[-1] for tensor in (*model.inputs, *model.outputs)]
    if found != [it.width for it in plan.model.inputs] + [it.width for it in plan.model.outputs]:
        raise files.misfit(path)
    return model


def _read_onnx(path: Path) -> Any:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_from_string(read_bytes(path))
    except DecodeError as error:
        raise failure("bad-file", path, "this is not a whole ONNX file") from error


def _stored_onnx(run: StoredRun) -> Any:
    """Loading it is the only check that a run without checksums has."""
    from ...runs.onnx_model import OnnxModel

    OnnxModel(run.path / files.ONNX_MODEL, run.plan)
    return _read_onnx(run.folder.checked(files.ONNX_MODEL))


def _untrained_onnx(plan: Plan, fitted: Fitted) -> Any:
    """Keras draws the starting weights."""
    from ...backends.keras.network import Network
    from ...backends.keras.variables import named_weights, values_of
    from ...backends.onnx.model import build_onnx

    return build_onnx(plan, fitted.targets, values_of(named_weights(Network(plan, fitted.targets).model)))


def _write_onnx(source: StoredRun | CompiledPlan, plan: Plan, fitted: Fitted, interface: str, out: Path) -> None:
    with replacing(out) as partial:
        model = _stored_onnx(source) if isinstance(source, StoredRun) else _untrained_onnx(plan, fitted)
        model.metadata_props.add(key=ONNX_KEY, value=interface)
        partial.write_bytes(model.SerializeToString())


def _write_saved_model(source: StoredRun | CompiledPlan, plan: Plan, fitted: Fitted, interface: str, out: Path) -> None:
    from ...backends.keras.saved import export_saved_model

    try:
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.absolute().parent) as scratch:
            partial = Path(scratch) / "model"
            export_saved_model(_keras_model(source, plan, fitted), plan, partial)
            (partial / SAVED_MODEL_FILE).parent.mkdir()
            (partial / SAVED_MODEL_FILE).write_bytes(interface.encode())
            shutil.move(partial, out)
    except OSError as error:
        raise file_error(out, "write", error) from error


def _write_program(source: StoredRun | CompiledPlan, script: Path, arrays: Path | None = None) -> None:
    if arrays is None:
        write_text(script, keras_script(source.plan, {}, None))
        return
    if source.plan.data.streamed:
        message = "this data is larger than memory, and `model.fit` needs it whole"
        raise failure("out-of-memory", source.plan.spec.file, message)
    if isinstance(source, StoredRun):
        training_data = training_data_of(source.folder, source.plan)
    else:
        training_data = TrainingData.of(*source.with_data(Progress()))
    try:
        stored = write_arrays(training_data.plan, training_data.examples, arrays)
        write_text(script, keras_script(training_data.plan, training_data.fitted.targets, stored))
    finally:
        # Half an export would stand in the way of the same command.
        if not script.exists() and arrays.exists():
            arrays.unlink()
