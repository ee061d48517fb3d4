"""The one check that every output passes before it takes a file's place."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..common import limits
from ..common.diagnostics import MlpError, Source, failure
from ..common.files import read_bytes, sha256_of, utf8
from ..language.syntax.recognition import has_spec_name, is_spec
from ..plan import Plan
from ..plan.names import column_key
from .folder import MANIFEST, RunFolder, is_run_file

Kind = Literal["a spec", "a plan", "a model"]

_MODEL_ENDINGS = (".keras", ".h5", ".onnx")
_ADDED_COLUMN = re.compile("_(actual|error|probability|score)(_|$)")
_PLAN_START = re.compile(r'\s*\{\s*"format_version"')
_SAVED_MODEL = "saved_model.pb"


def refuse_harm(
    out: Path, sources: Iterable[str | None] = (), run: RunFolder | None = None, replaces: Kind | None = None
) -> None:
    """`sources` are the data that the output comes from. `replaces` is a kind that the caller means to write over."""
    if replaces is None:
        utf8(str(out))  # Polars takes no other name.
    for cause in _harms(out, sources, run, replaces):
        raise failure("cannot-write", out, cause, "write to another name")


def refuse_table_of_inputs(out: Path, plan: Plan, kept: Sequence[str]) -> None:
    """A table with all of the model's columns is some run's data, unless it is an earlier output that copied them."""
    from ..data.sources import read_batches

    inputs = {name for declared in plan.model.inputs for it in declared.features for name in it.columns}
    if not out.is_file() or set(map(column_key, inputs)) <= set(map(column_key, kept)):
        return
    try:
        table = next(read_batches(str(out), plan.data.reading))
    except MlpError:
        return
    added = tuple(f"{name}_" for output in plan.model.outputs for name in (output.name, *output.columns))
    is_output = any(name.startswith(added) and _ADDED_COLUMN.search(name) for name in table.columns)
    if not is_output and not table.with_columns(list(inputs))[1]:
        message = "this table has all of the model's columns, so it is data, and it would be lost"
        raise failure("cannot-write", out, message, "write to another name, or remove this file first")


def _harms(out: Path, sources: Iterable[str | None], run: RunFolder | None, replaces: Kind | None) -> Iterator[str]:
    target = Path(os.path.realpath(out))
    if is_run_file(out) or is_run_file(target):
        yield "this name belongs to a run or a search, whose files are never overwritten"
    if not os.path.isfile(target):  # noqa: PTH113
        return
    if any(target.samefile(path) for path in _files_of(sources)):
        yield "this is data that the model reads, and it would be lost"
    if run and (owner := _run_that_trained_on(target, run)):
        yield f"this is the data of the run {owner}, and it would be lost"
    if (kind := _kind_of(target)) not in (None, replaces):
        yield f"this file holds {kind}, and it would be lost"


def _files_of(sources: Iterable[str | None]) -> Iterator[Path]:
    for source in filter(None, sources):
        from ..data.sources import source_files

        with suppress(MlpError, OSError):
            yield from source_files(source)


def _run_that_trained_on(target: Path, run: RunFolder) -> Path | None:
    """Checksums know data that has moved since, and that of the runs near this one or near the file."""
    parents = dict.fromkeys([run.path.absolute().parent, target.parent, target.parent / "runs", Path("runs")])
    for manifest in (it for parent in parents for it in sorted(parent.glob(f"*/{MANIFEST}"))):
        with suppress(MlpError):
            recorded = [it.sha256 for it in RunFolder(manifest.parent).manifest().checksums if it.file == target.name]
            if recorded and sha256_of(target) in recorded:
                return manifest.parent
    return None


def _kind_of(path: Path) -> Kind | None:
    text = read_bytes(path, limits.SPEC_BYTES).decode(errors="replace")
    if has_spec_name(path.name) or is_spec(Source(path.name, text)):
        return "a spec"
    if _PLAN_START.match(text):
        return "a plan"
    in_saved_model = any((folder / _SAVED_MODEL).exists() for folder in path.parents[:2])
    return "a model" if in_saved_model or path.suffix.lower() in _MODEL_ENDINGS else None
