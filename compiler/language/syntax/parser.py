"""Text to tree."""

from itertools import islice, pairwise

from lark import UnexpectedInput

from ...common import limits
from ...common.diagnostics import Findings, Source, Span
from .. import catalogue
from . import tree
from .builder import TreeBuilder
from .language import CLOSERS, OPENERS, lalr, lexemes
from .recovery import parse_around_errors


def parse(source: Source, findings: Findings) -> tree.Spec:
    """The tree of a spec. A statement that does not parse is reported, and the rest is kept."""
    if not _within_limits(source, findings):
        return tree.Spec(source, [], whole=False)
    try:
        parsed = lalr("spec").parse(source.text)
    except UnexpectedInput:
        return parse_around_errors(source, findings)
    spec: tree.Spec = TreeBuilder(source).transform(parsed)
    return spec


def parse_value(source: Source, findings: Findings) -> tree.Expression:
    """A value from the command line. One that is no expression, such as a path, is a string."""
    everything = Span(source, 0, len(source.text))
    if not _within_limits(source, findings):
        return tree.Broken(everything)
    try:
        value: tree.Expression = TreeBuilder(source).transform(lalr("expression").parse(source.text))
    except UnexpectedInput:
        return tree.String(everything, source.text)
    return value


def _within_limits(source: Source, findings: Findings) -> bool:
    start = Span(source, 0, 0)
    if len(source.text) > limits.SPEC_BYTES:
        findings.error("spec-too-large", start, f"a spec may be at most {limits.SPEC_BYTES:,} bytes long")
        return False
    words = list(islice(lexemes(source.text), limits.TOKENS + 1))
    if len(words) > limits.TOKENS:
        findings.error("spec-too-large", start, f"a spec may have at most {limits.TOKENS:,} names, numbers and marks")
        return False
    # Layers that are written out can be counted now, which spares parsing them all.
    layers = catalogue.entries("layer").keys() - {"repeat"}
    written = [word for before, word in pairwise(words) if before.text == "->" and word.text in layers]
    for word in written[limits.LAYERS :][:1]:
        findings.error("too-many-layers", Span(source, word.start, word.end), limits.TOO_MANY_LAYERS)
        return False
    depth = 0
    for word in words:
        depth = max(0, depth + (word.text in OPENERS) - (word.text in CLOSERS))
        if depth > limits.NESTING:
            findings.error(
                "too-deep", Span(source, word.start, word.end), f"brackets may nest at most {limits.NESTING} deep"
            )
            return False
    return True
