"""The Lark parser for `mlp.lark`, and a forgiving tokenizer made from the same terminals."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lark import Lark

from ..catalogue import grammar_file

KEYWORDS = ("let", "input", "output")
OPENERS = ("(", "[")
CLOSERS = (")", "]")


class Lexeme(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@cache
def lalr(start: str) -> Lark:
    return Lark(grammar_file("mlp.lark"), parser="lalr", start=start)


def _terminal(name: str) -> str:
    return lalr("spec").get_terminal(name).pattern.to_regexp()


@cache
def _any_lexeme() -> re.Pattern[str]:
    """It also knows other languages' spellings, so that a message can name them."""
    kinds = {
        "comment": _terminal("COMMENT"),
        "floor_division": r"//(?=\s*[\d(])",
        "foreign_comment": r"//[^\r\n]*",
        "string": _terminal("STRING"),
        "foreign_string": r"""['‘’][^'‘’\r\n]{0,300}['‘’]|["“”„][^"“”\r\n]{0,300}["“”]""",
        "module": r"(?:(?:tf|keras|layers|nn|optimizers|losses|metrics|initializers|regularizers)\.){1,3}",
        "input_shape": r",\s{0,40}input_shape\s*=\s*\([\d\s,*]{0,60}\)",
        "numbered_dict": r"\{\s{0,40}\d+\s*:[\d\s:,.]{1,2000}\}",
        "name": _terminal("NAME"),
        "number": _terminal("NUMBER"),
        "mark": r"->|=>|\S",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))


def lexemes(text: str, start: int = 0) -> Iterator[Lexeme]:
    for found in _any_lexeme().finditer(text, start):
        yield Lexeme(found.lastgroup or "", found[0], found.start())


def is_name(text: str) -> bool:
    return re.fullmatch(_terminal("NAME"), text) is not None
