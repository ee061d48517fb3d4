"""The tree that a spec parses to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...common.diagnostics import Source, Span


@dataclass(slots=True)
class Name:
    span: Span
    text: str


@dataclass(slots=True)
class String:
    span: Span
    text: str


@dataclass(slots=True)
class Number:
    span: Span
    digits: str
    percent: bool


@dataclass(slots=True)
class List:
    span: Span
    items: "list[Expression]"


@dataclass(slots=True)
class Group:
    span: Span
    inner: "Expression"


@dataclass(slots=True)
class Negation:
    span: Span
    operand: "Expression"


@dataclass(slots=True)
class Arithmetic:
    span: Span
    operands: "list[Expression]"
    operators: list[str]


@dataclass(slots=True)
class Argument:
    span: Span
    name: Name | None
    value: "Expression"


@dataclass(slots=True)
class Call:
    span: Span
    name: Name
    arguments: list[Argument]


@dataclass(slots=True)
class Chain:
    span: Span
    stages: "list[Expression]"


@dataclass(slots=True)
class Broken:
    """Stands for text that did not parse, so that what depends on it raises no further errors."""

    span: Span


Expression = Name | String | Number | List | Group | Negation | Arithmetic | Call | Chain | Broken


@dataclass(slots=True)
class Let:
    span: Span
    name: Name
    value: Expression


@dataclass(slots=True)
class Assignment:
    span: Span
    name: Name
    value: Expression


@dataclass(slots=True)
class Input:
    span: Span
    name: Name
    width: Expression | None
    value: Expression | None


@dataclass(slots=True)
class Output:
    span: Span
    name: Name | String
    options: list[Argument]
    value: Expression


Statement = Assignment | Input | Output


@dataclass(slots=True)
class Block:
    span: Span
    name: Name
    statements: list[Statement]


@dataclass(slots=True)
class Spec:
    source: Source
    items: list[Let | Block]
    whole: bool = True
    """False when a syntax error may hide a definition or a use."""
    hidden: set[str] = field(default_factory=set)
    """Names that text with a reported mistake may have defined."""

    def statements(self) -> Iterator[Let | Statement]:
        for item in self.items:
            yield from item.statements if isinstance(item, Block) else [item]


def children(expression: Expression) -> list[Expression]:
    match expression:
        case List(items=parts) | Arithmetic(operands=parts) | Chain(stages=parts):
            return parts
        case Group(inner=part) | Negation(operand=part):
            return [part]
        case Call(arguments=arguments):
            return [argument.value for argument in arguments]
    return []


def walk(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(children(current))
