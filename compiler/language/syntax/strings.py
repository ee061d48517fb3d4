"""Text and Python values, as a spec writes them."""

import re
from collections.abc import Mapping

_ESCAPES = {"t": "\t", "n": "\n", '"': '"', "\\": "\\"}


def unquote(literal: str) -> str:
    """An unknown escape keeps its backslash, as a Windows path needs."""
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), literal[1:-1])


def quote(text: str) -> str:
    escaped = {value: "\\" + letter for letter, value in _ESCAPES.items()}
    return '"' + "".join(escaped.get(letter, letter) for letter in text) + '"'


def as_spec_text(values: Mapping[str, object] | None) -> dict[str, str]:
    """Python values as `--set` would give them."""

    def spelled(value: object) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(quote(item) if isinstance(item, str) else spelled(item) for item in value)}]"
        return str(value).lower() if value is None or isinstance(value, bool) else str(value)

    return {name: spelled(value) for name, value in (values or {}).items()}
