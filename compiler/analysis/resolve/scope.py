"""The names bound by `let`, and arithmetic on them."""

import operator
from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from ...common import limits
from ...common.diagnostics import Findings, Label, Span
from ...common.wording import listing, shorten
from ...language.syntax import tree
from .spelling import report_unknown

_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


class Reported(Exception):
    """Unwinds from a mistake that is already among the findings."""


def definition_order(needs: Mapping[str, Iterable[str]], spans: Mapping[str, Span], findings: Findings) -> list[str]:
    """Each name after those it needs. Names in a cycle are reported and left out."""
    remaining = {name: list(needed) for name, needed in needs.items()}
    for _ in range(limits.NESTING):
        graph = {name: [it for it in needed if it in remaining] for name, needed in remaining.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            first = min(cycle, key=lambda name: spans[name].start)
            others = [f"`{name}`" for name in cycle[1:] if name != first]
            through = f", through {listing(others, 6)}" if others else ""
            hint = [] if others else ["a name stands for one value: give the new one another name"]
            findings.error("cycle", spans[first], f"`{first}` is defined by itself{through}", *hint)
            for name in cycle[1:]:
                del remaining[name]
    return []


def report_duplicate(findings: Findings, name: tree.Name | tree.String, first: Span) -> None:
    findings.error(
        "duplicate-name", name.span, f"`{shorten(name.text)}` is given twice", labels=[Label(first, "first given here")]
    )


class Scope:
    def __init__(self, spec: tree.Spec, replaced: Mapping[str, tree.Expression], findings: Findings) -> None:
        self.findings = findings
        self.whole = spec.whole
        self.hidden = spec.hidden
        self.lets: dict[str, tree.Let] = {}
        self.used: set[str] = set()
        self._marked: set[str] = set()
        self._numbers: dict[int, float | None] = {}
        for item in spec.items:
            if not isinstance(item, tree.Let):
                continue
            name = item.name.text
            if name in self.lets:
                report_duplicate(findings, item.name, self.lets[name].name.span)
            else:
                self.lets[name] = tree.Let(item.span, item.name, replaced.get(name, item.value))
        self._break_cycles_and_depths()

    def _break_cycles_and_depths(self) -> None:
        needs = {name: self._needs(let.value) for name, let in self.lets.items()}
        spans = {name: let.name.span for name, let in self.lets.items()}
        depths: dict[str, int] = {}
        for name in definition_order(needs, spans, self.findings):
            depth = _depth(self.lets[name].value) + max((depths.get(it, 0) for it in needs[name]), default=0)
            if depth <= 4 * limits.NESTING:
                depths[name] = depth
            else:
                message = f"`let` names and their brackets may nest at most {4 * limits.NESTING} deep"
                self.findings.error("too-deep", spans[name], message)
                break
        for name in self.lets.keys() - depths.keys():
            self.used.update([name, *needs[name]])
            self.lets[name].value = tree.Broken(spans[name])

    def _needs(self, value: tree.Expression) -> list[str]:
        """A list's bare names are columns, which have a namespace of their own."""
        parts = list(tree.walk(value))
        listed = {id(item) for part in parts if isinstance(part, tree.List) for item in part.items}
        return [
            part.text
            for part in parts
            if isinstance(part, tree.Name) and part.text in self.lets and id(part) not in listed
        ]

    def follow(self, expression: tree.Expression) -> tree.Expression:
        """What an expression stands for, past `let` names and round brackets."""
        while True:
            if isinstance(expression, tree.Group):
                expression = expression.inner
            elif isinstance(expression, tree.Name) and expression.text in self.lets:
                self.used.add(expression.text)
                expression = self.lets[expression.text].value
            elif isinstance(expression, tree.Broken):
                raise Reported
            else:
                return expression

    def mark_used(self, expression: tree.Expression) -> None:
        """For text that is not analysed further, so that its names do not look unused."""
        pending = [expression]
        while pending:
            names = {part.text for part in tree.walk(pending.pop()) if isinstance(part, tree.Name)}
            pending += [self.lets[name].value for name in names - self._marked if name in self.lets]
            self._marked |= names
            self.used |= names

    def number(self, expression: tree.Expression) -> float:
        expression = self.follow(expression)
        if id(expression) not in self._numbers:
            self._numbers[id(expression)] = None
            self._numbers[id(expression)] = self._calculate(expression)
        if (value := self._numbers[id(expression)]) is None:
            raise Reported
        return value

    def _calculate(self, expression: tree.Expression) -> float:
        match expression:
            case tree.Number(digits=digits, percent=percent):
                if len(digits) > limits.NUMBER_LENGTH:
                    message = f"a number may have at most {limits.NUMBER_LENGTH} digits"
                    raise self._fail("number-too-large", expression, message)
                value = int(digits) if digits.replace("_", "").isdigit() else float(digits)
                return self._bounded(value / 100 if percent else value, expression)
            case tree.Negation(operand=operand):
                return -self.number(operand)
            case tree.Arithmetic(operands=[first, *others], operators=operators):
                value = self.number(first)
                for sign, operand in zip(operators, others, strict=True):
                    right = self.number(operand)
                    if sign == "/" and right == 0:
                        raise self._fail("division-by-zero", operand, "this divides by zero")
                    value = self._bounded(_OPERATORS[sign](value, right), expression)
                return value
            case tree.Name(text=name):
                if name not in self.hidden:
                    message = f"no `let` defines `{name}`"
                    report_unknown(
                        self.findings, "unknown-name", expression.span, name, message, self.lets, users_names=True
                    )
                raise Reported
        raise self._fail("wrong-type", expression, f"expected a number, found `{shorten(expression.span.text)}`")

    def _bounded(self, value: float, expression: tree.Expression) -> float:
        if abs(value) > limits.NUMBER_SIZE:
            message = f"a number may be at most {limits.NUMBER_SIZE:g} in size"
            raise self._fail("number-too-large", expression, message)
        return value

    def _fail(self, code: str, expression: tree.Expression, message: str) -> Reported:
        self.findings.error(code, expression.span, message)
        return Reported()


def _depth(expression: tree.Expression) -> int:
    return 1 + max(map(_depth, tree.children(expression)), default=0)
