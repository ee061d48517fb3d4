"""A diagnostic as a person reads it: the message, the line, and what to do."""

from collections.abc import Iterable

from rich.cells import cell_len

from ...common.diagnostics import Diagnostic, Label, Span
from ...common.wording import plural, shorten
from .text import Line, Styled

_MOST_SHOWN = 100
_MOST_COLUMNS = 140
_COLOURS = {"error": "bold red", "warning": "bold yellow"}
_FRAME = "blue"


def render_all(diagnostics: list[Diagnostic]) -> list[Line]:
    lines = [line for found in diagnostics[:_MOST_SHOWN] for line in [*render(found), []]]
    if len(diagnostics) > _MOST_SHOWN:
        lines.append([Styled(f"and {plural(len(diagnostics) - _MOST_SHOWN, 'more problem')}")])
    return lines


def render(found: Diagnostic) -> list[Line]:
    colour = _COLOURS[found.severity]
    lines = [[Styled(f"{found.severity}[{found.code}]", colour), Styled(f": {shorten(found.message, 1000)}", "bold")]]
    file, line, column = found.location
    if not isinstance(found.place, Span):
        margin = " "
        lines.append([Styled("  ┌─ ", _FRAME), Styled(f"{file}:{line}" if found.place.line else file)])
    else:
        labels = [label for label in found.labels if label.span.source is found.place.source]
        marks = sorted([Label(found.place, ""), *labels], key=lambda label: label.span.start)
        margin = " " * len(str(marks[-1].span.line))
        lines.append([Styled(f"{margin} ┌─ ", _FRAME), Styled(f"{file}:{line}:{column}")])
        lines += _excerpts(marks, margin, colour)
    return lines + [[Styled(f"{margin} = ", _FRAME), Styled(shorten(hint, 1000))] for hint in found.hints]


def _excerpts(marks: Iterable[Label], margin: str, colour: str) -> list[Line]:
    lines: list[Line] = []
    previous = None
    for span, text in marks:
        number, column = span.source.position(span.start)
        whole = span.source.line(number)
        skipped = max(0, column - 1 - _MOST_COLUMNS // 2) if len(whole) > _MOST_COLUMNS else 0
        shown = whole[skipped : skipped + _MOST_COLUMNS]
        start = column - 1 - skipped
        before, marked = _printable(shown[:start]), _printable(shown[start : start + span.end - span.start])
        if (number, skipped) != previous:
            lines.append([Styled(f"{number:>{len(margin)}} │ ", _FRAME), Styled(_printable(shown))])
        previous = number, skipped
        underline = ("-" if text else "^") * max(1, cell_len(marked))
        pointer = Styled(f"{' ' * cell_len(before)}{underline} {text}", _FRAME if text else colour)
        lines.append([Styled(f"{margin} │ ", _FRAME), pointer])
    return lines


def _printable(text: str) -> str:
    return shorten(text.replace("\t", "    "), 4 * _MOST_COLUMNS)
