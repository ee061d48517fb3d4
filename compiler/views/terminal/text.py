"""Styled lines and aligned tables, for a terminal or for plain text."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from rich.cells import cell_len

_GAP = 2
_PAGE_WIDTH = 120


class Styled(NamedTuple):
    text: str
    style: str = ""


Line = list[Styled]


class Shown(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Shown":
        return cls("\n".join("".join(part.text for part in line).rstrip() for line in lines))

    def __repr__(self) -> str:
        return str(self)


def show(lines: Iterable[Line], stream: TextIO) -> None:
    if not stream.isatty():
        print(Shown.of(lines), file=stream, flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    Console(file=stream, soft_wrap=True).print(Text("\n").join(Text.assemble(*line) for line in lines))


def page_width() -> int:
    return min(shutil.get_terminal_size().columns, _PAGE_WIDTH) if sys.stdout.isatty() else _PAGE_WIDTH


def heading(text: str, note: str = "") -> list[Line]:
    return [[], [Styled(text, "bold"), Styled(f"  {note}", "dim")]]


def paragraph(text: str, style: str = "", indent: int = _GAP) -> list[Line]:
    return [[Styled(" " * indent + part, style)] for part in _wrap(text, page_width() - indent)]


def table(rows: Sequence[Sequence[str]], header: Sequence[str] = (), right: Sequence[int] = ()) -> list[Line]:
    """The columns in `right` are aligned to the right. The widest column wraps when the page is too narrow."""
    every = [header, *rows] if header else list(rows)
    widths = [max(map(cell_len, column)) for column in zip(*every, strict=True)]
    widest = widths.index(max(widths))
    excess = sum(widths) + _GAP * len(widths) - page_width()
    widths[widest] = min(widths[widest], max(24, widths[widest] - excess))
    lines = []
    for number, row in enumerate(every):
        for part, piece in enumerate(_wrap(row[widest], widths[widest])):
            cells = [piece if at == widest else "" if part else cell for at, cell in enumerate(row)]
            padded = [_pad(cell, widths[at], at in right) for at, cell in enumerate(cells)]
            text = " " * _GAP + (" " * _GAP).join(padded)
            lines.append([Styled(text.rstrip(), "dim" if header and number == 0 else "")])
    return lines


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    glued = text.replace(" = ", "\0=\0")
    return [
        line.replace("\0", " ") for line in textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    ]


def _pad(cell: str, width: int, right: bool) -> str:
    space = " " * (width - cell_len(cell))
    return space + cell if right else cell + space
