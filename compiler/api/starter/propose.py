"""From a table and its target to a spec that compiles."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import structs

from ...analysis.lints.allow_comments import allowing
from ...analysis.resolve.data_settings import reading_with
from ...common.diagnostics import Diagnostic, FilePlace, MlpError, Source, failure
from ...data.evidence import TableEvidence
from ...data.opening import SourceCache
from ...data.source import DataSource
from ...language.syntax.formatter import format_spec
from ...language.syntax.strings import as_spec_text
from ...pipeline import Compilation, Job, compile_job
from ...plan import DataPlan, Reading, Split
from ...plan.names import ColumnFinder
from ...plan.origins import IN_MEMORY
from .notes import guesses
from .roles import Roles, assign_roles
from .targets import TaskOption, guess_task, missing_labels
from .writing import Holdout, spec_text

_FEWEST_TO_SPLIT = 20
_CHOSEN_KNOWINGLY = ("target-leak", "id-as-input", "marker-as-class")
"""`init` has said why it keeps these, or was told to."""


@dataclass(frozen=True)
class Wishes:
    targets: Sequence[str]
    included: Sequence[str]
    excluded: Sequence[str]
    task: TaskOption | None
    overrides: Mapping[str, str]


@dataclass(frozen=True)
class Proposal:
    text: str
    notes: list[str]
    warnings: list[Diagnostic]
    """What `mlp check` would still say about the spec."""


def init(
    data: Any,
    target: str | Sequence[str],
    exclude: str | Sequence[str] = (),
    set: Mapping[str, object] | None = None,
    include: str | Sequence[str] = (),
    task: TaskOption | None = None,
) -> str:
    """The text of a commented spec that predicts one column of a table, or several. Each guess is a warning.

    For a table in memory the spec has no `source`, so pass the table to `compile` too.
    """
    if task not in (None, "classes", "number", "labels"):
        raise ValueError(f"task must be classes, number or labels, not {task!r}")
    targets, included, excluded = ([it] if isinstance(it, str) else it for it in (target, include, exclude))
    proposal = propose_spec(data, Wishes(targets, included, excluded, task, as_spec_text(set)), None)
    for note in proposal.notes:
        warnings.warn(note, stacklevel=2)
    return proposal.text


def propose_spec(data: Any, wishes: Wishes, folder: Path | None) -> Proposal:
    """`folder` is where the spec will be saved, if not in the working one."""
    job, sources = Job(Source("spec.mlp", ""), Path.cwd()).on(data), SourceCache()
    path = _path_from(job.data or "", folder) if job.table is None else None

    def open_source(reading: Reading) -> DataSource:
        place = IN_MEMORY if path is None else os.path.abspath(job.data or "")  # noqa: PTH100
        return sources.open(DataPlan(place, reading, Split("none"), Split("none"), None, None, {}), job.table)

    reading = reading_with(Reading(), wishes.overrides)
    source = open_source(reading)
    targets, included, excluded = (_found(source, it) for it in (wishes.targets, wishes.included, wishes.excluded))
    answered = "data.missing" in wishes.overrides
    missing = list(dict.fromkeys(label for name in targets for label in missing_labels(source, name, answered)))
    reading = structs.replace(reading, missing=(*reading.missing, *missing))
    if source.cells.table.headerless and not reading.names:
        reading = structs.replace(reading, header_row=0)
    read_notes, source = source.cells.table.notes, open_source(reading)
    roles = assign_roles(source, {name: guess_task(source, name, wishes.task) for name in targets}, included, excluded)

    @cache
    def compile_text(written: str) -> Compilation:
        text = format_spec(Source("spec.mlp", written))
        compilation = compile_job(replace(job, source=Source("spec.mlp", text)), sources)
        allowed = _with_allowances(compilation)
        return (
            compilation if allowed == text else compile_job(replace(job, source=Source("spec.mlp", allowed)), sources)
        )

    texts = (spec_text(path, source, reading, roles, holdout) for holdout in _holdouts(source, roles))
    compilation = _first_sound(map(compile_text, texts), source)
    notes = [*read_notes, *guesses(source, roles, missing, compilation.checked_plan()), *compilation.row_notes]
    return Proposal(compilation.job.source.text, list(dict.fromkeys(notes)), compilation.diagnostics)


def _path_from(data: str, folder: Path | None) -> str:
    return (
        Path(data) if Path(data).is_absolute() or folder is None else Path(os.path.relpath(data, folder))
    ).as_posix()


def _found(source: DataSource, names: Sequence[str]) -> list[str]:
    for name in names:
        source.cells.table.needing([name])
    return list(dict.fromkeys(filter(None, map(ColumnFinder(source.columns).find, names))))


def _holdouts(source: DataSource, roles: Roles) -> Iterator[Holdout]:
    """The ways to get validation rows, the soundest first. A rare class, or too few groups, can rule one out."""
    if source.tables.validation:
        yield Holdout("source")
    if source.rows - max(source.columns[name].missing for name in roles.targets) >= _FEWEST_TO_SPLIT:
        evidence = TableEvidence(source.cells, source.columns)
        by_date = roles.order and (evidence.is_in_order(roles.order) or evidence.has_times_of_day(roles.order))
        latest = [Holdout("last", roles.group)] if by_date else []
        for holdout in dict.fromkeys([*latest, Holdout("random", roles.group), Holdout("random")]):
            yield from (holdout._replace(may_bag=True), holdout)
    yield Holdout("none")


def _first_sound(compilations: Iterator[Compilation], source: DataSource) -> Compilation:
    """The spec is not saved yet, so an error is told of the data."""
    for compilation in compilations:
        errors = [it for it in compilation.diagnostics if it.severity == "error"]
        by_date = compilation.draft.data.order is not None
        if not errors and not (by_date and compilation.diagnostics):
            return compilation
        if errors and isinstance(errors[0].place, FilePlace) and errors[0].code not in ("no-rows", "cannot-bag"):
            raise MlpError(errors[:1])
    raise failure(errors[0].code, source.cells.table.files[0], errors[0].message, *errors[0].hints)


def _with_allowances(compilation: Compilation) -> str:
    fixes = (allowing(compilation.spec, it) for it in compilation.diagnostics if it.code in _CHOSEN_KNOWINGLY)
    text = compilation.job.source.text
    for start, comment in sorted({(fix.span.start, fix.replacement) for fix in fixes if fix}, reverse=True):
        text = text[:start] + comment + text[start:]
    return text
