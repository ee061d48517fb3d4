"""Changes spec files in place: the certain fixes, and the canonical layout."""

import codecs
from dataclasses import replace
from pathlib import Path

from ..common.diagnostics import Findings, Fix, Source, failure
from ..common.files import read_bytes, read_spec, write_text
from ..data.opening import SourceCache
from ..language.syntax.formatter import format_spec
from ..language.syntax.parser import parse
from ..language.syntax.recognition import has_spec_name, is_spec, not_a_spec
from ..pipeline import Compilation, Job, compile_job

_MOST_ROUNDS = 20


def fix_file(path: Path, job: Job) -> tuple[int, Compilation]:
    """How many fixes were applied, and the fixed spec. One fix can bring the next to light."""
    sources, fixed = SourceCache(), 0
    for remaining in range(_MOST_ROUNDS, -1, -1):
        compilation = compile_job(job, sources)
        certain = [fix for found in compilation.diagnostics for fix in found.fixes if fix.certain]
        text, count = with_fixes(job.source, certain)
        if not count or not remaining:
            break
        job, fixed = replace(job, source=Source(job.source.name, text)), fixed + count
    if fixed:
        _refuse_another_language(job.source)
        marked = read_bytes(path, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        _rewrite(path, f"\ufeff{job.source.text}" if marked else job.source.text)
    return fixed, compilation


def _refuse_another_language(fixed: Source) -> None:
    """Stan, for one, has blocks of the same names. So a file of another name must parse once it is fixed."""
    findings = Findings()
    parse(fixed, findings)
    if findings.failed and not has_spec_name(fixed.name):
        message = "this is not named .mlp and the fixes would not make a spec of it, so it is left as it is"
        raise failure("bad-file", fixed.name, message, "if it is a spec, end its name in .mlp")


def with_fixes(source: Source, fixes: list[Fix]) -> tuple[str, int]:
    """A fix that touches an earlier one's text waits for the next round."""
    edits: list[Fix] = []
    count = 0
    for fix in fixes:
        apart = all(
            new.span.end < old.span.start or old.span.end < new.span.start for new in fix.edits for old in edits
        )
        if apart and all(edit.span.source is source for edit in fix.edits):
            edits += fix.edits
            count += 1
    text = source.text
    for edit in sorted(edits, key=lambda it: -it.span.start):
        text = text[: edit.span.start] + edit.replacement + text[edit.span.end :]
    return text, count


def format_file(path: Path, write: bool) -> bool:
    """Whether the layout differs."""
    source = read_spec(path)
    if not is_spec(source):
        raise not_a_spec(source.name)
    formatted = format_spec(source)
    if formatted == source.text:
        return False
    if write:
        _rewrite(path, formatted)
    return True


def _rewrite(path: Path, text: str) -> None:
    from ..runs.guard import refuse_harm

    refuse_harm(path, replaces="a spec")
    write_text(path, text)
