"""One canonical layout for a spec. It keeps every comment, and never changes the plan."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from ...common.diagnostics import Findings, MlpError, Source, Span
from . import tree
from .language import Lexeme, lexemes
from .parser import parse

WIDTH = 100
_INDENT = "  "


def format_spec(source: Source) -> str:
    """It keeps the kind of line end. A spec that does not parse raises `MlpError`."""
    findings = Findings()
    spec = parse(source, findings)
    if findings.failed:
        raise MlpError(findings.in_source_order())
    return "".join(line + source.line_end for line in _Formatter(source).top_level(spec.items))


@dataclass(frozen=True)
class _Bracketed:
    """A call, a list, or an output's name with its options."""

    opening: str
    parts: Sequence[tree.Argument | tree.Expression]
    closing: str
    end: int


class _Formatter:
    """Comments are taken in source order, as the printing passes them.

    One between the parts of a chain, a list or a call stays there. One anywhere else inside a statement moves to
    the next place where a line ends.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._comments = [word for word in lexemes(source.text) if word.kind == "comment"]
        self._starts = [comment.start for comment in self._comments]
        self._taken = 0

    def top_level(self, items: Sequence[tree.Let | tree.Block]) -> list[str]:
        return self._sequence(items, "", len(self._source.text))

    def _sequence(self, items: Sequence[tree.Let | tree.Block | tree.Statement], indent: str, end: int) -> list[str]:
        """One blank line is kept where there was any, and a block always has one on each side."""
        lines: list[str] = []
        after_block = False
        for item in [*items, None]:
            start, first = item.span.start if item else end, len(lines)
            for comment in self._take(start):
                if self._blank_before(comment.start):
                    lines.append("")
                lines.append(indent + comment.text.rstrip())
            if item:
                if self._blank_before(start):
                    lines.append("")
                body = self._block(item) if isinstance(item, tree.Block) else self._statement(item, indent)
                lines += self._with_trailing(body, item.span.end, indent)
            if (after_block or isinstance(item, tree.Block)) and lines[first:] and "" not in lines[first : first + 1]:
                lines.insert(first, "")
            after_block = isinstance(item, tree.Block)
        return lines[1:] if lines[:1] == [""] else lines

    def _block(self, block: tree.Block) -> list[str]:
        first = block.statements[0].span.start if block.statements else block.span.end
        opening = [f"{block.name.span.text} {{"]
        if (comment := self._next(first)) and self._source.position(comment.start)[0] == block.span.line:
            opening[0] += f"  {self._take(comment.end)[0].text.rstrip()}"
        body = self._sequence(block.statements, _INDENT, block.span.end)
        return [*opening, *body, "}"] if body or "#" in opening[0] else [opening[0] + "}"]

    def _statement(self, statement: tree.Let | tree.Statement, indent: str) -> list[str]:
        name = statement.name.span.text
        if isinstance(statement, tree.Output):
            head = [f"{indent}output {name}"]
            if statement.options:
                end = self._code_after(statement.options[-1].span.end, ")")
                head = self._bracketed(_Bracketed("(", statement.options, ")", end), head[0], indent, " =")
        elif isinstance(statement, tree.Input):
            head = [f"{indent}input {name}" + (f"[{_flat(statement.width)}]" if statement.width else "")]
        else:
            head = [f"{indent}{'let ' if isinstance(statement, tree.Let) else ''}{name}"]
        if statement.value is None:
            return head
        return head[:-1] + self._expression(statement.value, f"{head[-1]} = ", indent, "")

    def _expression(self, part: tree.Argument | tree.Expression, before: str, indent: str, after: str) -> list[str]:
        """Its lines, of which the first starts with `before`. `after` is what the caller will add to the last."""
        if isinstance(part, tree.Argument):
            return self._expression(
                part.value, before + (f"{part.name.span.text} = " if part.name else ""), indent, after
            )
        line = before + _flat(part)
        if cell_len(line + after) <= WIDTH and not self._has_comments(part.span):
            return [line]
        match part:
            case tree.Chain(stages=[head, *stages]):
                lines = self._expression(head, before, indent, "")
                for previous, stage in zip(part.stages, stages, strict=False):
                    lines = self._with_trailing(lines, previous.span.end, indent + _INDENT, stage.span.start)
                    lines += self._own_line_comments(stage.span.start, indent + _INDENT)
                    lines += self._expression(
                        stage, f"{indent}{_INDENT}-> ", indent + _INDENT, after if stage is stages[-1] else ""
                    )
                return lines
            case tree.Call(name=name, arguments=[_, *_] as arguments):
                return self._bracketed(
                    _Bracketed(f"{name.span.text}(", arguments, ")", part.span.end), before, indent, after
                )
            case tree.List(items=[_, *_] as items):
                return self._bracketed(_Bracketed("[", items, "]", part.span.end), before, indent, after)
            case tree.Group(inner=inner):
                *lines, last = self._expression(inner, before + "(", indent, ")" + after)
                return [*lines, last + ")"]
        return [line]

    def _bracketed(self, group: _Bracketed, before: str, indent: str, after: str) -> list[str]:
        line = f"{before}{group.opening}{', '.join(map(_flat, group.parts))}{group.closing}"
        commented = self._next(group.end) is not None
        if cell_len(line + after) <= WIDTH and not commented:
            return [line]
        inner, lines = indent + _INDENT, [before + group.opening]
        if (
            group.closing == "]"
            and not commented
            and all(isinstance(it, tree.Name | tree.String | tree.Number) for it in group.parts)
        ):
            return [*lines, *_filled([f"{_flat(part)}," for part in group.parts], inner), indent + group.closing]
        for part, following in zip(group.parts, [*(it.span.start for it in group.parts[1:]), group.end], strict=True):
            lines += self._own_line_comments(part.span.start, inner)
            *body, last = self._expression(part, inner, inner, ",")
            lines += self._with_trailing([*body, last + ","], part.span.end, inner, following)
        return [*lines, *self._own_line_comments(group.end, inner), indent + group.closing]

    def _with_trailing(self, lines: list[str], end: int, indent: str, limit: int | None = None) -> list[str]:
        """Adds the comment that followed `end` on its line, and any that the printing has passed."""
        comments = self._take(end)
        if comment := self._next(len(self._source.text) if limit is None else limit):
            between = self._source.text[end : comment.start]
            if not between.strip(" \t,->"):
                comments += self._take(comment.end)
        if not comments:
            return lines
        first, *rest = (comment.text.rstrip() for comment in comments)
        return [*lines[:-1], f"{lines[-1]}  {first}", *(indent + text for text in rest)]

    def _own_line_comments(self, before: int, indent: str) -> list[str]:
        return [indent + comment.text.rstrip() for comment in self._take(before)]

    def _next(self, before: int) -> Lexeme | None:
        waiting = self._comments[self._taken : self._taken + 1]
        return waiting[0] if waiting and waiting[0].start < before else None

    def _take(self, before: int) -> list[Lexeme]:
        first, self._taken = self._taken, max(self._taken, bisect_left(self._starts, before))
        return self._comments[first : self._taken]

    def _has_comments(self, span: Span) -> bool:
        return bisect_left(self._starts, span.start) < bisect_left(self._starts, span.end)

    def _code_after(self, offset: int, mark: str) -> int:
        """Where the next such mark stands, outside comments."""
        return next(word.start for word in lexemes(self._source.text, offset) if word.text == mark)

    def _blank_before(self, offset: int) -> bool:
        line, column = self._source.position(offset)
        return (
            line > 1 and not self._source.line(line)[: column - 1].strip() and not self._source.line(line - 1).strip()
        )


def _filled(words: list[str], indent: str) -> list[str]:
    lines = [indent + words[0]]
    for word in words[1:]:
        if cell_len(f"{lines[-1]} {word}") <= WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(indent + word)
    return lines


def _flat(part: tree.Argument | tree.Expression) -> str:
    match part:
        case tree.Argument(name=name, value=value):
            return f"{name.span.text} = {_flat(value)}" if name else _flat(value)
        case tree.Number(digits=digits, percent=percent):
            return f"{digits}%" if percent else digits
        case tree.List(items=items):
            return f"[{', '.join(map(_flat, items))}]"
        case tree.Group(inner=inner):
            return f"({_flat(inner)})"
        case tree.Negation(operand=operand):
            return f"-{_flat(operand)}"
        case tree.Arithmetic(operands=[first, *others], operators=operators):
            return _flat(first) + "".join(f" {sign} {_flat(it)}" for sign, it in zip(operators, others, strict=True))
        case tree.Call(name=name, arguments=arguments):
            return f"{name.span.text}({', '.join(map(_flat, arguments))})"
        case tree.Chain(stages=stages):
            return " -> ".join(map(_flat, stages))
    return part.span.text
