"""Comments such as `# allow: unused`, which silence a warning for one statement."""

import re
from bisect import bisect_right

from ...common.diagnostics import Diagnostic, Findings, Fix, Span
from ...language.explanations import explanations
from ...language.syntax import tree
from ...language.syntax.language import lexemes
from ..resolve.spelling import report_unknown

_ALLOW = re.compile(r"#\s*allow\s*[:(]\s*([\w-]+(?:\s*,\s*[\w-]+)*)")


def _statement_spans(spec: tree.Spec) -> list[Span]:
    """A warning about a default is shown at its block's name, so that counts as a statement too."""
    blocks = [item.name.span for item in spec.items if isinstance(item, tree.Block)]
    return sorted([*blocks, *(statement.span for statement in spec.statements())], key=lambda span: span.start)


def allowing(spec: tree.Spec, found: Diagnostic) -> Fix | None:
    """The comment that would silence a warning."""
    before = [it for it in _statement_spans(spec) if isinstance(found.place, Span) and it.start <= found.place.start]
    if not before:
        return None
    start = before[-1].start
    line, column = spec.source.position(start)
    lead = spec.source.line(line)[: column - 1]
    comment = f"\n  # allow: {found.code}\n  " if lead.strip() else f"# allow: {found.code}\n{lead}"
    return Fix(Span(spec.source, start, start), comment.replace("\n", spec.source.line_end), certain=False)


def apply_allow_comments(spec: tree.Spec, findings: Findings) -> None:
    """A comment belongs to the statement that it stands in or after on its line, and otherwise to the next one."""
    source = spec.source
    if "allow" not in source.text:
        return
    spans = _statement_spans(spec)
    starts = [span.start for span in spans]
    warnings = [code for code, explained in explanations().items() if explained.severity == "warning"]
    allowed: set[tuple[str, int]] = set()
    for comment in lexemes(source.text):
        if comment.kind != "comment" or not (named := _ALLOW.search(comment.text)):
            continue
        index = bisect_right(starts, comment.start) - 1
        if index < 0 or source.position(spans[index].end)[0] < source.position(comment.start)[0]:
            index += 1
        for word in re.compile(r"[\w-]+").finditer(source.text, *(comment.start + at for at in named.span(1))):
            allowed.add((word[0], index))
            if word[0] not in warnings:
                kind = (
                    "is an error, and only a warning can be allowed" if word[0] in explanations() else "is no warning"
                )
                known = [] if word[0] in explanations() else warnings
                report_unknown(
                    findings, "unknown-name", Span(source, *word.span()), word[0], f"`{word[0]}` {kind}", known
                )
    for found in findings.in_source_order():
        place = found.place
        if found.severity != "warning" or not isinstance(place, Span) or place.source is not source:
            continue
        if (found.code, bisect_right(starts, place.start) - 1) in allowed:
            findings.withdraw(found.code, place)
