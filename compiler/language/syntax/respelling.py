"""Reports other languages' spellings, and replaces them so that the rest of the statement can be parsed."""

import re
from typing import NamedTuple

from ...common.diagnostics import Findings, Fix, Source, Span
from .language import Lexeme, lexemes
from .strings import quote

_MARKS = {":": "=", "=>": "->", "＝": "=", "（": "(", "）": ")", "，": ",", "−": "-", "×": "*"}


class _Habit(NamedTuple):
    message: str
    right: str
    certain: bool = True
    stand_in: str | None = None
    """What the parser sees, if that is not the fix. It may not be longer than what was written."""
    code: str = "foreign-syntax"


def respell(source: Source, findings: Findings) -> str:
    """Every offset stays as it was."""
    letters = list(source.text)
    for word in lexemes(source.text):
        if habit := _habit(word, source):
            span = Span(source, word.start, word.end)
            findings.error(habit.code, span, habit.message, fixes=[Fix(span, habit.right, habit.certain)])
            letters[word.start : word.end] = (habit.right if habit.stand_in is None else habit.stand_in).ljust(
                len(word.text)
            )
    return "".join(letters)


def _habit(word: Lexeme, source: Source) -> _Habit | None:
    text = word.text
    match word.kind:
        case "foreign_string":
            stand_in = '"' + re.sub(r'["\\]', " ", text[1:-1]) + '"'
            return _Habit('a string takes plain double quotes: "', quote(text[1:-1]), True, stand_in, "wrong-quotes")
        case "foreign_comment":
            # After a value, `// half` could also be Python's division.
            line, column = source.position(word.start)
            words = re.fullmatch(r"//\s*\w+\s+\w[^()]*", text) or not source.line(line)[: column - 1].strip()
            return _Habit("a comment starts with #", "#" + text[2:], bool(words))
        case "floor_division":
            return _Habit("division is `/`, and a whole result counts as a whole number", "/", certain=False)
        case "module":
            return _Habit(f"names stand alone, with no `{text}` before them", "")
        case "input_shape":
            return _Habit("a layer needs no `input_shape`: widths come from the inputs, as in input x[784]", "")
        case "numbered_dict":
            pairs = [pair.split(":") for pair in text.strip("{}").split(",") if ":" in pair]
            in_order = [key.strip() for key, *_ in pairs] == [str(number) for number in range(len(pairs))]
            right = f"[{', '.join(pair[1].strip() for pair in pairs)}]"
            return _Habit(f"write a list, in the order of the classes: {right}", right, in_order, "none")
    if text == ";":
        return _Habit("statements need no `;`", "")
    if text in _MARKS:
        gap = " " if _MARKS[text] == "=" and not source.text[word.start - 1].isspace() else ""
        return _Habit(f"write `{_MARKS[text]}`, not `{text}`", gap + _MARKS[text], stand_in=_MARKS[text])
    return None
