"""Builds tree nodes from Lark's parse tree."""

import builtins
import unicodedata
from typing import Any

from lark import Token, Transformer, v_args

from ...common.diagnostics import Source, Span
from . import tree
from .strings import unquote

Arguments = tuple[list[tree.Argument], Span]


@v_args(inline=True)
class TreeBuilder(Transformer[Token, Any]):
    """Each method is named for a rule of `mlp.lark`."""

    def __init__(self, source: Source, offset: int = 0) -> None:
        super().__init__(visit_tokens=False)
        self._source = source
        self._offset = offset

    def _span(self, token: Token) -> Span:
        start = self._offset + (token.start_pos or 0)
        return Span(self._source, start, start + len(token))

    def spec(self, *items: tree.Let | tree.Block) -> tree.Spec:
        return tree.Spec(self._source, [*items])

    def let(self, keyword: Token, name: Token, value: tree.Expression) -> tree.Let:
        return tree.Let(self._span(keyword).through(value.span), self.name(name), value)

    def block(self, name: Token, *rest: Any) -> tree.Block:
        *statements, brace = rest
        return tree.Block(self._span(name).through(self._span(brace)), self.name(name), statements)

    def assignment(self, name: Token, value: tree.Expression) -> tree.Assignment:
        return tree.Assignment(self._span(name).through(value.span), self.name(name), value)

    def input(
        self, keyword: Token, name: Token, width: tuple[tree.Expression, Span] | None, value: tree.Expression | None
    ) -> tree.Input:
        end = value.span if value else width[1] if width else self._span(name)
        return tree.Input(self._span(keyword).through(end), self.name(name), width[0] if width else None, value)

    def output(
        self, keyword: Token, name: tree.Name | tree.String, options: Arguments | None, value: tree.Expression
    ) -> tree.Output:
        return tree.Output(self._span(keyword).through(value.span), name, options[0] if options else [], value)

    def width(self, value: tree.Expression, bracket: Token) -> tuple[tree.Expression, Span]:
        return value, self._span(bracket)

    def chain(self, *stages: tree.Expression) -> tree.Chain:
        return tree.Chain(stages[0].span.through(stages[-1].span), [*stages])

    def arithmetic(self, *parts: Any) -> tree.Arithmetic:
        return tree.Arithmetic(parts[0].span.through(parts[-1].span), [*parts[::2]], [*map(str, parts[1::2])])

    def negation(self, minus: Token, operand: tree.Expression) -> tree.Negation:
        return tree.Negation(self._span(minus).through(operand.span), operand)

    def number(self, digits: Token, percent: Token | None) -> tree.Number:
        return tree.Number(self._span(digits).through(self._span(percent or digits)), str(digits), bool(percent))

    def call(self, name: tree.Name, arguments: Arguments) -> tree.Call:
        return tree.Call(name.span.through(arguments[1]), name, arguments[0])

    def list(self, opening: Token, *rest: Any) -> tree.List:
        *items, closing = rest
        return tree.List(self._span(opening).through(self._span(closing)), builtins.list(filter(None, items)))

    def group(self, opening: Token, inner: tree.Expression, closing: Token) -> tree.Group:
        return tree.Group(self._span(opening).through(self._span(closing)), inner)

    def arguments(self, *rest: Any) -> Arguments:
        *arguments, closing = rest
        return [argument for argument in arguments if argument], self._span(closing)

    def argument(self, name: Token | None, value: tree.Expression) -> tree.Argument:
        if name is None:
            return tree.Argument(value.span, None, value)
        return tree.Argument(self._span(name).through(value.span), self.name(name), value)

    def name(self, token: Token) -> tree.Name:
        return tree.Name(self._span(token), unicodedata.normalize("NFC", str(token)))

    def string(self, token: Token) -> tree.String:
        return tree.String(self._span(token), unquote(token))
