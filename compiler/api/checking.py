"""Checks a spec or a plan, and explains what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..analysis.resolve.spelling import report_unknown
from ..common.diagnostics import Diagnostic, Findings, MlpError, Source, Span
from ..common.progress import Progress
from ..language.explanations import explanations
from ..pipeline import compile_job
from ..plan.origins import Files
from .compiling import compile, is_plan, job_of
from .fixing import fix_file


@dataclass(frozen=True)
class Checked:
    diagnostics: list[Diagnostic]
    notes: list[str] = field(default_factory=list)
    fixes_applied: int = 0


def check(path: Path, data: str | None, overrides: Mapping[str, str], fix: bool) -> Checked:
    """Unlike `compile`, it gives its errors rather than raising them. With `fix`, it applies the certain fixes."""
    try:
        if is_plan(path):
            return Checked(_check_plan(path, data, overrides))
        job = job_of(path, overrides).on(data)
        fixed, compilation = fix_file(path, job) if fix else (0, compile_job(job))
    except MlpError as error:
        return Checked(error.diagnostics)
    return Checked(compilation.diagnostics, compilation.notes, fixed)


def refuse_unknown_code(code: str) -> None:
    if code not in explanations():
        findings, span = Findings(), Span(Source("mlp explain", code), 0, len(code))
        report_unknown(findings, "unknown-name", span, code, "no diagnostic has this code", explanations())
        raise MlpError(findings.in_source_order())


def _check_plan(path: Path, data: str | None, overrides: Mapping[str, str]) -> list[Diagnostic]:
    """What `mlp run` would say of a plan. Nothing in it can be fixed, since the spec that it quotes is only a copy."""
    try:
        compiled = compile(path, data, overrides)
        if isinstance(compiled.plan.data.origin, Files):
            compiled.with_data(Progress())
        found = compiled.warnings
    except MlpError as error:
        found = error.diagnostics
    return [replace(it, fixes=()) for it in found]
