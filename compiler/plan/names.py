"""When two spellings mean the same column or label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal

MISSING_WORDS = ("na", "n/a", "n.a", "nan", "null", "<na>", "\\n", "?", "#n/a")
"""Labels that far more often mean "unknown" than name a class."""

# 5,000 and 5.000 may be five thousand.
_WHOLE_WITH_POINT = re.compile(r"^\+?(?!-?[1-9]\d{0,2}[.,]000$)(-?\d+)(?:[.,]0+)?$")
_ANSWERS = frozenset({"yes", "no", "y", "n", "true", "false", "good", "bad", "high", "low", "pass", "fail", "male"})
_CLASS_SHARE = 0.15


def column_key(name: str) -> str:
    """`Body Mass (g)` and `body_mass_g` are one column."""
    return re.sub(r"[\s_\-.()\[\]/:]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def label_key(label: str) -> str:
    """`Yes`, ` yes` and `yes.` are one label, as are `1`, `+1` and `1.0`. Leading zeros count."""
    words = " ".join(unicodedata.normalize("NFKC", label).replace("\0", " ").casefold().split())
    return _WHOLE_WITH_POINT.sub(r"\1", words.removesuffix(".") or words)


def marker_meaning(label: str, rows: Mapping[str, int]) -> Literal["value", "missing", "either"]:
    """What a label stands for, given each label's rows. Beside EU and APAC, NA is a region, and Nan is a name."""
    if label_key(label) not in MISSING_WORDS or label == "Nan":
        return "value"
    others = [it for it in rows if label_key(it) not in MISSING_WORDS]
    if label.lower() != "na" or any(label_key(it) in _ANSWERS or label_key(it).isdigit() for it in others):
        return "missing"
    codes = sum(bool(re.fullmatch("[A-Z]{2,4}", it)) for it in others)
    if label == "NA" and codes == len(others):
        return "value"
    return "either" if 3 * codes >= len(others) or rows[label] >= _CLASS_SHARE * sum(rows.values()) else "missing"


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key that puts `pixel2` before `pixel10`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]{0,18})", name)]


class ColumnFinder:
    """Finds a column by its exact name, or else by a spelling that only one column has."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self._names:
            by_key.setdefault(column_key(name), []).append(name)
        return by_key

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        alike = self._by_key.get(column_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def find_each(self, names: Iterable[str]) -> dict[str, str | None]:
        """A column stands for one name only: its own, or else the only one that is spelled like it."""
        found: dict[str, str | None] = {name: name if name in self._names else None for name in names}
        others = {name: column_key(name) for name, it in found.items() if it is None}
        claims = Counter(others.values())
        for name, key in others.items():
            free = [it for it in self._by_key.get(key, []) if it not in found]
            found[name] = free[0] if len(free) == claims[key] == 1 else None
        return found
