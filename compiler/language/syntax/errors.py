"""Puts a parser's complaint about one statement into words."""

from lark import UnexpectedInput, UnexpectedToken

from ...common.diagnostics import Diagnostic, Fix, Source, Span
from ...common.wording import shorten
from .language import CLOSERS, OPENERS, Lexeme

_VALUES = ("name", "number", "string")
_FORMS = {
    "input": "an input reads: input NAME[WIDTH] = COLUMNS -> ENCODER",
    "output": "an output reads: output COLUMN = TENSOR -> LAYER",
    "let": "a constant reads: let NAME = VALUE",
}


def explain_syntax_error(error: UnexpectedInput, piece: list[Lexeme], source: Source) -> Diagnostic:
    def at(word: Lexeme, message: str, *hints: str, write: str | None = None, certain: bool = False) -> Diagnostic:
        span = Span(source, word.start, word.end)
        fixes = () if write is None else (Fix(span, write, certain),)
        return Diagnostic("syntax", "error", message, span, hints, (), fixes)

    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = piece[-1].end if ended else piece[0].start + (error.pos_in_stream or 0)
    before = [word for word in piece if word.end <= offset]
    unclosed = _unclosed(before)
    form = [_FORMS[piece[0].text]] if piece[0].text in _FORMS else []
    assigned = any(word.text == "=" for word in before)
    if ended:
        if unclosed:
            return at(unclosed[-1], f"this `{unclosed[-1].text}` is never closed")
        wanted = "a layer" if before[-1].text == "->" else "a value" if assigned else "`=` and a value"
        return at(before[-1], f"expected {wanted} after `{shorten(before[-1].text)}`", *form)

    word = piece[min(len(before), len(piece) - 1)]
    found = f"`{shorten(word.text)}`" if word.text.isprintable() else f"the character U+{ord(word.text[0]):04X}"
    if word.text in "\"'“”‘’":
        return at(word, "this string is never closed")
    if word.text in ("→", ">"):
        return at(word, f"write `->`, not {found}", write="->", certain=word.text == "→")
    if not before:
        return at(word, f"a statement starts with a name, `input` or `output`, not {found}")
    last = before[-1]
    if word.text in CLOSERS and not unclosed:
        return at(word, f"this {found} closes nothing", write="")
    if not assigned and not unclosed:
        if len(before) == 1 and form:
            return at(word, f"expected a name after `{last.text}`, found {found}", *form)
        if len(before) == 1 and word.kind == "name" and any(later.text in ("=", "[") for later in piece[2:3]):
            right = last.text.lower() if last.text.lower() in _FORMS else None
            return at(last, f"expected `input` or `output`, found `{shorten(last.text)}`", write=right, certain=True)
        return at(word, f"expected `=`, found {found}", *form)
    if last.kind not in _VALUES and last.text not in (*CLOSERS, "%"):
        return at(word, f"expected {'a layer' if last.text == '->' else 'a value'}, found {found}")
    if unclosed:
        closer = CLOSERS[OPENERS.index(unclosed[-1].text)]
        if word.text == ",":
            hint = (
                "a width is one number, such as 28 * 28" if closer == "]" else "a list goes in square brackets: [a, b]"
            )
            return at(word, f"expected `{closer}`, found `,`", hint)
        return at(word, f"expected `,` or `{closer}`, found {found}")
    if word.kind == "name" and last.kind != "number":
        return at(word, f"expected `->` before {found}", write=f"-> {word.text}")
    hints = {
        ".": ['a path goes in double quotes: "table.csv"'],
        ",": ["a list goes in square brackets: [a, b]"],
        "(": ["layers are joined with ->, as in x -> dense(8)"],
    }
    return at(word, f"expected the end of the statement, found {found}", *hints.get(word.text, []))


def _unclosed(words: list[Lexeme]) -> list[Lexeme]:
    opened: list[Lexeme] = []
    for word in words:
        if word.text in OPENERS:
            opened.append(word)
        elif word.text in CLOSERS and opened:
            opened.pop()
    return opened
