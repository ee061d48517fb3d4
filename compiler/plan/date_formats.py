"""The `date_format` setting, as a pattern over lower-case text."""

import re

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_NAME = rf"(?P<m>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"

_SHORTHANDS = {"F": "%Y-%m-%d", "T": "%H:%M:%S", "X": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "r": "%I:%M:%S %p"}
_SHORTHANDS |= {"x": "%m/%d/%y", "v": "%d-%b-%Y", "c": "%a %b %d %H:%M:%S %Y", "+": "%Y-%m-%dT%H:%M:%S%.f%z"}
_FIELDS = {
    "Y": r"(?P<y>\d{4})",
    "y": r"(?P<y>\d\d)",
    "m": r"(?P<m>\d\d?)",
    "bBh": MONTH_NAME,
    "de": r" ?(?P<d>\d\d?)",
    "j": r"(?P<j>\d{1,3})",
    "HIkl": r" ?(?P<h>\d\d?)",
    "M": r"(?P<n>\d\d?)",
    "S": r"(?P<s>\d\d?)",
    "f": r"\.?\d*",
    "pP": r"(?P<half>[ap]m)",
    "aAZ": "[a-z]+",
    "z": r"(?:z|[+-]\d\d(?::?\d\d)?)",
    "s": r"(?P<epoch>-?\d+)",
    "%": "%",
}
_DIRECTIVE = re.compile(r"%[-_0#.:369]*(.?)")


def date_pattern(date_format: str) -> str:
    """The directives mean what they do in Python's strptime. A format that cannot be used raises ValueError."""
    written = _DIRECTIVE.sub(lambda it: _SHORTHANDS.get(it[1], it[0]), date_format)
    pieces = _DIRECTIVE.split(written)
    pattern = "".join(_field(piece) if index % 2 else _literal(piece) for index, piece in enumerate(pieces))
    groups = re.findall(r"\(\?P<(\w+)>", pattern)
    if len(set(groups)) < len(groups):
        raise ValueError("it gives one part of a date twice. %m is the month, and %M is the minute")
    if not {"y", "epoch"} & set(groups):
        raise ValueError("it has no year: write %Y for four digits, or %y for two")
    if "d" in groups and "m" not in groups:
        raise ValueError("it has a day but no month. %m is the month, and %M is the minute")
    return f"^{pattern}$"


def _field(letter: str) -> str:
    for letters, pattern in _FIELDS.items():
        if letter and letter in letters:
            return pattern
    raise ValueError(f"%{letter} is not known. The usual directives are %Y %y %m %b %d %H %I %M %S %p %z")


def _literal(text: str) -> str:
    return "".join(r"\s*" if it.isspace() else rf"\x{{{ord(it):x}}}" for it in text.lower())
