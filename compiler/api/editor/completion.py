"""What to offer at the cursor."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...analysis.model.columns import spell_column
from ...analysis.resolve.statements import BLOCKS
from ...language import catalogue
from ...language.argument_checks import types_of, words_of
from ...language.syntax import tree
from ...pipeline import Compilation
from .context import Context, context_at, word_at

_MOST_COLUMNS = 2_000


class Offer(NamedTuple):
    label: str
    kind: Literal["keyword", "construct", "argument", "tensor", "column", "value"]
    detail: str = ""


def completions(compilation: Compilation, offset: int) -> tuple[int, list[Offer]]:
    """Where the word being typed starts, and what could replace it."""
    text = compilation.job.source.text
    word = word_at(text, offset)
    if word and word.kind == "comment":
        return offset, []
    start = word.start if word else offset
    offers = {offer.label: offer for offer in _offers(context_at(text, start), compilation)}
    return start, list(offers.values())


def _offers(context: Context, compilation: Compilation) -> Iterator[Offer]:
    frame, outermost = context.frame, len(context.frames) == 1
    if outermost and context.previous in ("input", "output"):
        yield from _columns(compilation)
        return
    starts_statement = outermost and context.previous not in ("=", "->", "+", "-", "*", "/")
    if frame.entry and (starts_statement or (not outermost and context.previous in ("(", ","))):
        for name, schema in frame.entry.parameters.items():
            if name not in frame.given:
                yield Offer(name, "argument", schema["description"])
    if starts_statement:
        keywords = {None: (*BLOCKS, "let"), "model": ("input", "output")}.get(context.block, ())
        yield from (Offer(keyword, "keyword") for keyword in keywords)
        yield from _lets(compilation) if context.block == "tune" else ()
        return
    schema = frame.schema
    reads = outermost and context.statement == "input" and context.previous == "="
    if reads or schema.get("x-form") in ("column", "columns"):
        yield from _columns(compilation)
    elif context.block == "model" and context.previous != "->" and (outermost or frame.merges):
        yield from _tensors(compilation)
    else:
        yield from _lets(compilation)
    literals = {"boolean": ["true", "false"], "null": ["none"]}
    yield from (
        Offer(word, "value")
        for word in [*words_of(schema), *(it for kind in types_of(schema) for it in literals.get(kind, []))]
    )
    for kind in context.kinds():
        yield from (Offer(name, "construct", entry.description) for name, entry in catalogue.entries(kind).items())


def _columns(compilation: Compilation) -> Iterator[Offer]:
    return (
        Offer(spell_column(name), "column", "column") for name in list(compilation.draft.columns or ())[:_MOST_COLUMNS]
    )


def _tensors(compilation: Compilation) -> Iterator[Offer]:
    widths = compilation.sized.shapes.widths
    for name, tensor in compilation.draft.program.graph.names.items():
        yield Offer(name, "tensor", f"(batch, {widths[tensor]})" if tensor in widths else "tensor")


def _lets(compilation: Compilation) -> Iterator[Offer]:
    return (
        Offer(it.name.text, "value", it.value.span.text[:80])
        for it in compilation.spec.items
        if isinstance(it, tree.Let)
    )
