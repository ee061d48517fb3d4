"""The one record of a problem, which feeds the terminal, `--json` and the editor."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


@dataclass(frozen=True, eq=False)
class Source:
    """A spec's text, or a value given on the command line."""

    name: str
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer(r"\r\n?|\n", self.text))]

    @property
    def line_end(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, counted from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        end = self.line_starts[number] if number < len(self.line_starts) else None
        return self.text[self.line_starts[number - 1] : end].rstrip("\r\n")


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def through(self, other: "Span") -> "Span":
        return Span(self.source, self.start, other.end)


class FilePlace(NamedTuple):
    """A place in a file whose text is not shown, such as a row of a table."""

    file: str
    line: int = 0


@dataclass(frozen=True)
class Fix:
    """`mlp check --fix` applies only a certain one. An editor offers them all."""

    span: Span
    replacement: str
    certain: bool = True
    then: "Fix | None" = None
    """A second edit that belongs with this one."""

    @property
    def edits(self) -> "list[Fix]":
        return [self, self.then] if self.then else [self]

    @property
    def title(self) -> str:
        written = " ".join(self.edits[-1].replacement.split())
        return f"Write {written}" if written else f"Remove {self.span.text.strip(', ')}"


class Label(NamedTuple):
    span: Span
    text: str


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Severity
    message: str
    place: Span | FilePlace
    hints: tuple[str, ...] = ()
    labels: tuple[Label, ...] = ()
    fixes: tuple[Fix, ...] = ()

    @property
    def location(self) -> tuple[str, int, int]:
        if isinstance(self.place, Span):
            return self.place.source.name, *self.place.source.position(self.place.start)
        return self.place.file, max(self.place.line, 1), 1

    def to_json(self) -> dict[str, object]:
        file, line, column = self.location
        return {
            "code": self.code,
            "severity": self.severity,
            "message": _printable(self.message),
            "file": _printable(file),
            "line": line,
            "column": column,
            "hints": [_printable(hint) for hint in self.hints],
            "fixes": [{"title": fix.title, "certain": fix.certain} for fix in self.fixes],
        }


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


class MlpError(Exception):
    """A problem in a spec, its data or a run. `diagnostics` holds every finding."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        lines = []
        for found in self.diagnostics:
            file, line, column = found.location
            lines.append(f"{file}:{line}:{column}: {found.severity}[{found.code}]: {found.message}")
            lines += [f"  = {hint}" for hint in found.hints]
        return "\n".join(lines)


def failure(code: str, file: object, message: str, *hints: str, line: int = 0) -> MlpError:
    """The error to raise for a problem in a file other than the spec."""
    return MlpError([Diagnostic(code, "error", message, FilePlace(str(file), line), hints)])


def name_not_utf8(error: UnicodeEncodeError) -> MlpError:
    """Only the system gives Python text that UTF-8 cannot hold: a file's name with bytes of another encoding."""
    line = error.object[: error.start].rpartition("\n")[2] + error.object[error.start :].partition("\n")[0]
    return failure("bad-encoding", _printable(line.strip()), "this name is not UTF-8", "rename the file or folder")


class Findings:
    """Collects diagnostics. A place that `repeat` or `let` visits many times is reported once."""

    def __init__(self) -> None:
        self._found: dict[object, Diagnostic] = {}

    def add(self, found: Diagnostic) -> None:
        detail = None if isinstance(found.place, Span) else found.message
        self._found.setdefault((found.code, found.place, detail), found)

    def error(
        self,
        code: str,
        place: Span | FilePlace,
        message: str,
        *hints: str,
        labels: Iterable[Label] = (),
        fixes: Iterable[Fix] = (),
    ) -> None:
        self.add(Diagnostic(code, "error", message, place, hints, tuple(labels), tuple(fixes)))

    def warning(self, code: str, place: Span, message: str, *hints: str, fixes: Iterable[Fix] = ()) -> None:
        self.add(Diagnostic(code, "warning", message, place, hints, (), tuple(fixes)))

    def withdraw(self, code: str, place: Span) -> None:
        """Drops a finding, for one that says more about the same place."""
        self._found.pop((code, place, None), None)

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self._found.values())

    def in_source_order(self) -> list[Diagnostic]:
        return sorted(self._found.values(), key=lambda it: (isinstance(it.place, FilePlace), it.location))
