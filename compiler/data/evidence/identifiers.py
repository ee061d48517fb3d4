"""What the values of a column of ids look like, and the names that can bear that out."""

import re

import numpy as np

from ..matrices import Array

_ID_NAME = re.compile(
    r"(^| )((row|unit|case|item|product|store|shop|school|movie|order)?id|uuid|guid|key|serial)$"
    r"|^id |(번호|아이디|编号|番号)$"
)
_SUBJECT_NAME = re.compile(
    r"^(customer|client|patient|subject|user|account|person|participant|household|member|student|session)"
    r"( ?id| name| code)?$"
)
_NUMBERED_NAME = re.compile(r"\w (no|nr|num|number)$")
_POSTAL_NAME = re.compile(r"(zip|postal|post) ?(code)?$")
_ROW_NAME = re.compile(r"^(x|n|no|nr|num|number|index|idx|order|obs|case|row.*|unnamed.*|column 1|s ?no|)$")
_DATE_NAME = re.compile(r"(^| )(date|day|datum|fecha|dob)( |$)")
_FEWEST_STEPS = 10
_LONG_DIGITS = 7
_YEARS = (1500, 2100)


def words_of(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().split())


def names_things(name: str) -> bool:
    return bool(_ID_NAME.search(words_of(name)) or _SUBJECT_NAME.search(words_of(name)))


def names_a_number(name: str) -> bool:
    return bool(_NUMBERED_NAME.search(words_of(name)))


def names_a_place(name: str) -> bool:
    return bool(_POSTAL_NAME.search(words_of(name)))


def names_rows(name: str) -> bool:
    return bool(_ROW_NAME.search(words_of(name)))


def names_a_date(name: str) -> bool:
    return bool(_DATE_NAME.search(words_of(name)))


def counts_the_rows(numbers: Array) -> bool:
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def were_handed_out(numbers: Array) -> bool:
    """Whole numbers that often lie one step apart, yet hardly ever coincide. Measurements that close would."""
    gaps = np.diff(np.sort(numbers))
    steps = np.unique(gaps[gaps > 0], return_counts=True)[1].max(initial=0)
    if _YEARS[0] <= numbers.min() and numbers.max() <= _YEARS[1]:
        return False
    return bool(steps >= max(_FEWEST_STEPS, len(numbers) / 100, 10 * np.count_nonzero(gaps == 0)))


def have_one_long_length(numbers: Array) -> bool:
    return bool(
        numbers.min() >= 10 ** (_LONG_DIGITS - 1) and len(f"{numbers.min():.0f}") == len(f"{numbers.max():.0f}")
    )
