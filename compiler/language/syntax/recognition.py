"""Tells a spec, even one with mistakes, from any other text."""

import re

from ...common.diagnostics import MlpError, Source, failure

_BLOCK = r"(?:data|model|train|tune)\s*\{"
_COMMENTS = r"\ufeff?(?:\s|(?:#|//)[^\r\n]*+)*+"
_OPENING = re.compile(_COMMENTS + r"(?:let\s|\w+\s*\{|\Z)")


def has_spec_name(name: str) -> bool:
    return name.lower().endswith(".mlp")


def is_spec(source: Source) -> bool:
    """Of the three signs, any two will do: the name, the first words, and one of the language's blocks."""
    if _OPENING.match(source.text):
        return has_spec_name(source.name) or bool(re.search(rf"\b{_BLOCK}", source.text))
    return has_spec_name(source.name) and bool(re.search(rf"(?m)^[ \t]*{_BLOCK}", source.text))


def not_a_spec(name: str) -> MlpError:
    hint = "a spec is a .mlp file of blocks: data { }, model { }, train { } and tune { }"
    return failure("bad-file", name, "this is not a spec", hint)
