"""A saved Keras model to a spec."""

import json
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ...common.diagnostics import MlpError, Source, failure
from ...common.files import PathLike, file_error
from ...common.wording import shorten
from ...language.syntax.formatter import format_spec
from ...language.syntax.language import KEYWORDS
from ...plan import OutputPlan
from ...runs.folder import KERAS_MODEL, RunFolder
from .graph import Graph
from .keras_compile import optimizer_text, output_options
from .keras_graph import read_graph, spec_name, statements, unsupported_layers
from .keras_objects import Config, Unsupported
from .own_layers import unscaling

_HDF5 = b"\x89HDF"
_HOW_TO_SAVE = 'in Keras, model.save("model.keras") writes a whole model'
_UNNAMED = ("dense", "activation", "softmax", "rescaling")
_LONGEST_CONFIG = 50_000_000
_SUPPORTED = "a spec has dense layers, activations, dropout and noise, norms, embeddings and merges"


def import_keras(model: PathLike) -> str:
    """The spec of a .keras file's architecture, loss and optimizer. Its weights do not come along."""
    path = Path(model)
    if found := _unsupported_in(path):
        raise failure("unsupported-layer", path, f"a spec cannot express this: {'; '.join(found[:10])}", _SUPPORTED)
    from ...backends.keras.saved import configuration

    serialized = configuration(path)
    try:
        graph = read_graph(serialized)
    except Unsupported as error:
        raise failure("unsupported-layer", path, f"a spec cannot express {error}", _SUPPORTED) from error
    text = _spec(path.name, graph, serialized.get("compile_config") or {}, _planned_outputs(path))
    return format_spec(Source(path.name, text))


def _planned_outputs(path: Path) -> dict[str, OutputPlan]:
    """A run's plan knows what a Keras model cannot hold."""
    try:
        outputs = RunFolder(path.parent).plan().model.outputs if path.name == KERAS_MODEL else []
    except MlpError:
        return {}
    return {it.keras_name: it for it in outputs}


def _refuse_older_formats(path: Path) -> None:
    if (path / "saved_model.pb").is_file():
        message = "this is a SavedModel, which holds operations and no Keras layers"
        raise failure("bad-file", path, message, 'where it was made, model.save("model.keras") writes a .keras file')
    with path.open("rb") as file:
        if file.read(len(_HDF5)) != _HDF5:
            return
    if path.name.endswith(".weights.h5"):
        raise failure("bad-file", path, "this HDF5 file has only weights, and no architecture", _HOW_TO_SAVE)
    conversion = f"keras.saving.load_model({str(path)!r}).save({str(path.with_suffix('.keras'))!r})"
    hints = f"convert it with {conversion}", "if Keras cannot load its loss or metrics, pass compile=False there"
    raise failure("bad-file", path, "this is an HDF5 file (.h5), Keras's older format, and not a .keras file", *hints)


def _unsupported_in(path: Path) -> list[str]:
    try:
        _refuse_older_formats(path)
        with ZipFile(path) as archive, archive.open("config.json") as file:
            return list(unsupported_layers(json.loads(file.read(_LONGEST_CONFIG))))
    except OSError as error:
        raise file_error(path, "read", error) from error
    except (AttributeError, BadZipFile, KeyError, RecursionError, TypeError, ValueError) as error:
        raise failure("bad-file", path, "this is not a whole .keras file", _HOW_TO_SAVE) from error


def _spec(file: str, graph: Graph, compiled: Config, planned: dict[str, OutputPlan]) -> str:
    alone = len(graph.outputs) == 1
    taken = set(KEYWORDS)
    columns = {
        name: spec_name("label" if alone and name.startswith(_UNNAMED) else name, taken) for name in graph.outputs
    }
    lines, chains = statements(graph, taken)
    for name, chain in chains.items():
        options = output_options(graph, name, compiled, planned.get(name))
        lines.append(f"output {columns[name]}{f'({options})' if options else ''} = {chain}")
    train = [f"optimizer = {it}" for it in optimizer_text(compiled, graph.lost)]
    if graph.members > 1:
        train.append(f"members = {graph.members}")
    head = [
        f"Imported from {shorten(file, 60)}, without its weights.",
        "To train it, add a data block, and name the inputs and outputs for its columns.",
        *(
            f"The Rescaling that ends `{name}` is left to `scale_target`, which fits it to the data."
            for name, end in graph.outputs.items()
            if unscaling(graph, end)
        ),
        *(f"Not carried over: {it}" for it in dict.fromkeys(graph.lost)),
    ]
    comments = [f"# {shorten(line, 200)}" for line in head]
    return "\n".join([*comments, "", "model {", *lines, "}", *(["train {", *train, "}"] if train else [])])
