"""Small pieces of English that messages and views share."""

import math
from collections.abc import Iterable


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listing(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def either(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} or {last}" if others else last


def shorten(text: str, most: int = 40) -> str:
    """One printable line: users' text must not move the cursor or recolour the terminal."""
    line = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return line if len(line) <= most else line[: most - 1] + "…"


def byte_size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.0f} PB"


def figure(value: float | None) -> str:
    """A measured number, to about four digits."""
    if value is None or math.isnan(value):
        return "undefined"
    if abs(value) >= 1e9 or 0 < abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}" if abs(value) >= 10 else f"{value:.4f}"


def amount(value: float) -> str:
    """A target or a prediction. A large one keeps its whole digits, since others may differ only in the last."""
    return f"{value:,.0f}" if 1e9 <= abs(value) < 1e16 else figure(value)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
