"""The compiler, from top to bottom: text → tree → program → draft → plan."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from .analysis.lints import Subject, lint
from .analysis.lints.allow_comments import apply_allow_comments
from .analysis.model.bind import bind
from .analysis.model.declared_widths import Sized, size_model
from .analysis.model.draft import Draft, draft_plan
from .analysis.model.memory import check_memory
from .analysis.model.unused_columns import unused_columns
from .analysis.resolve.data_settings import plan_data
from .analysis.resolve.program import Program
from .analysis.resolve.statements import resolve
from .common.diagnostics import Diagnostic, FilePlace, Findings, MlpError, Source, Span, failure
from .common.files import read_spec, shown_path
from .common.machine import memory_bytes
from .data.opening import Sources
from .language.syntax import tree
from .language.syntax.parser import parse
from .language.syntax.strings import quote
from .plan import DataPlan, Plan, SpecText, Split
from .plan.facts import DataFacts, Evidence
from .plan.named_sets import known_columns, known_facts
from .plan.origins import IN_MEMORY, InMemory, NamedSet

if TYPE_CHECKING:
    from .data.dataset import Dataset


@dataclass(frozen=True)
class Job:
    """A spec, and what the command line changes in it."""

    source: Source
    folder: Path
    """Where the spec's paths start."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    data: str | None = None
    table: Any = None
    """The rows, when `data` says that they came from Python."""
    fold: tuple[int, int] | None = None

    @classmethod
    def of_file(cls, path: Path, overrides: Mapping[str, str] | None = None, data: str | None = None) -> "Job":
        return cls(read_spec(path), path.absolute().parent, overrides or {}, data)

    @classmethod
    def of_plan(cls, plan: Plan, overrides: Mapping[str, str]) -> "Job":
        """The plan's spec, on the plan's files. A path that came from a command line is written out in full."""
        spec, findings = plan.spec, Findings()
        source = Source(spec.file, spec.text)
        program = resolve(parse(source, findings), spec.overrides, findings)
        written = plan_data(program, spec.folder, str(Path.cwd()), None, findings)
        changed = plan.data.paths.items() - written.paths.items()
        moved = {f"data.{setting}": quote(path) for setting, path in sorted(changed)}
        if isinstance(origin := plan.data.origin, NamedSet) and origin != written.origin:
            moved["data.source"] = origin.name
        data = IN_MEMORY if isinstance(origin, InMemory) else None
        return cls(source, Path(spec.folder), {**spec.overrides, **moved, **overrides}, data)

    def on(self, data: Any) -> "Job":
        """The job with its source replaced by a path or a table, if one is given."""
        if isinstance(data, str | os.PathLike):
            return replace(self, data=os.fspath(data), table=None)
        return self if data is None else replace(self, data=IN_MEMORY, table=data)


@dataclass(frozen=True)
class Compilation:
    job: Job
    spec: tree.Spec
    draft: Draft
    sized: Sized
    facts: DataFacts | None
    dataset: "Dataset | None"
    plan: Plan | None
    diagnostics: list[Diagnostic]

    @property
    def row_notes(self) -> list[str]:
        """The rows that were left out, the spellings that were joined, and the guesses about the file's layout."""
        return self.facts.notes if self.facts else []

    @property
    def notes(self) -> list[str]:
        return [*self.row_notes, *unused_columns(self.draft)] if self.plan else []

    def checked_plan(self) -> Plan:
        if self.plan is None:
            raise MlpError(self.diagnostics)
        return self.plan

    def ready_to_run(self) -> "tuple[Plan, Dataset]":
        plan = self.checked_plan()
        if self.dataset is None:
            hint = "set `source` in data { }, or pass --data PATH"
            raise failure("needs-data", self.job.source.name, "this spec has no data to train on", hint)
        return plan, self.dataset


def compile_job(job: Job, sources: Sources | None = None, quick: bool = False) -> Compilation:
    """`quick` is for a caller that shows no warnings. It gives the same plan and the same errors."""
    findings = Findings()
    spec = parse(job.source, findings)
    program = resolve(spec, job.overrides, findings)
    data = plan_data(program, str(job.folder), str(Path.cwd()), job.data, findings)
    draft, facts, dataset, evidence = _meet_data(job, program, data, sources or Sources(), findings)
    sized = size_model(draft, facts, findings)
    lint(Subject(draft, sized, facts, evidence, findings), quick)
    apply_allow_comments(spec, findings)
    text = SpecText(job.source.name, str(job.folder), job.source.text, dict(job.overrides), {})
    if plan := bind(draft, facts, sized, Path(job.source.name).stem.strip("<>"), text, findings):
        check_memory(plan, draft, sized, memory_bytes, findings)
    plan = None if findings.failed else plan
    return Compilation(job, spec, draft, sized, facts, dataset, plan, findings.in_source_order())


def _meet_data(
    job: Job, program: Program, data: DataPlan, sources: Sources, findings: Findings
) -> "tuple[Draft, DataFacts | None, Dataset | None, Evidence | None]":
    """As much of the data as can be had. With none, the rest of the spec is still checked."""
    if data.source is None or program.data.failed:
        return draft_plan(program, data, None, findings), None, None, None
    if isinstance(origin := data.origin, NamedSet) and not sources.load_named_set:
        known = draft_plan(program, data, known_columns(origin.name), findings)
        return known, known_facts(known.request()), None, None

    from .data.dataset import prepare
    from .data.evidence import TableEvidence

    draft = None
    try:
        source = sources.open(data, job.table)
        if source.tables.validation and "validation" not in program.data.spans:
            data = structs.replace(data, validation=Split("source"))
        if source.cells.table.headerless:
            # Other files of the run take their columns by position too.
            data = structs.replace(data, reading=source.cells.table.reading)
        draft = draft_plan(program, data, source.columns, findings)
        request = draft.request(job.fold)
        dataset = prepare(source, request, program.data.optional("stream", bool))
    except MlpError as error:
        for found in error.diagnostics:
            findings.add(_at_its_setting(found, job, program, data))
        return draft or draft_plan(program, data, None, findings), None, None, None
    cells = dataset.parts["train"].cells
    columns = source.columns if cells is source.cells else source.whole.columns
    targets = [(name, target.type) for target in request.targets for name in target.columns]
    return draft, dataset.facts, dataset, TableEvidence(cells, columns, targets, dataset.parts)


def _at_its_setting(found: Diagnostic, job: Job, program: Program, data: DataPlan) -> Diagnostic:
    """A problem in a file that the spec names is shown at that line of the spec."""
    if not isinstance(found.place, FilePlace):
        return found
    file = found.place.file
    paths = {"test": data.test.path, "validation": data.validation.path}
    setting = next((name for name, path in paths.items() if path and file.startswith(path)), "source")
    span: Span | None = program.data.spans.get(setting)
    if span is None or span.source is not job.source or (setting == "source" and job.data):
        return replace(found, place=FilePlace(shown_path(file), found.place.line))
    return replace(found, message=f"{shown_path(file)}: {found.message}", place=span)
