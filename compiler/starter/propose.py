"""From a table and its target to a spec that compiles."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..analysis.data_settings import reading_with
from ..diagnostics import Diagnostic, MlpError, Source
from ..pipeline import Job, compile_job
from ..plan import DataPlan, Reading, Split
from ..sources import SourceCache
from ..syntax.formatter import format_spec
from ..syntax.strings import as_spec_text
from .roles import assign_roles
from .writing import spec_text


def init(
    data: str | os.PathLike[str],
    target: str | Sequence[str],
    exclude: Sequence[str] = (),
    set: Mapping[str, object] | None = None,
) -> str:
    """The text of a commented spec that predicts one column of a table, or several."""
    return propose_spec(
        os.fspath(data), [target] if isinstance(target, str) else target, exclude, as_spec_text(set), None
    )[0]


def propose_spec(
    data: str, targets: Sequence[str], excluded: Sequence[str], overrides: Mapping[str, str], folder: Path | None
) -> tuple[str, list[Diagnostic]]:
    """The spec, for saving in `folder` or else the working one, and whatever `mlp check` would still say about it."""
    reading = reading_with(Reading(), overrides)
    sources, unsplit = SourceCache(), Split("none")
    plan = DataPlan(os.path.abspath(data), reading, unsplit, unsplit, None, None, {})  # noqa: PTH100
    roles = assign_roles(sources.open(plan), targets, excluded)
    reading = replace(reading, missing=(*reading.missing, *roles.missing))
    source = sources.open(replace(plan, reading=reading))
    path = Path(data) if Path(data).is_absolute() or folder is None else Path(os.path.relpath(data, folder))
    clues, order = source.clues, roles.order
    logged = order is not None and (clues.is_in_order(order) or clues.has_times_of_day(order))
    for by_date in (True, False) if logged else (False,):
        text = format_spec(Source("spec.mlp", spec_text(path.as_posix(), source, reading, roles, by_date)))
        compilation = compile_job(Job(Source("spec.mlp", text), Path.cwd(), data=data), sources)
        if not compilation.diagnostics:
            break
    if compilation.plan is None:
        raise MlpError(compilation.diagnostics)
    return text, compilation.diagnostics
