"""What texts tell of a target beyond what other columns do, by ridge regression on a sample of the rows.

Ridge regression gives each row's error when it is left out without being fitted again, so no rows are set aside.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ...plan import Construct
from ..columns.tokens import tokenize
from ..encoders.words import Words
from ..matrices import Array

_MOST_LETTERS = 600
_ENCODER = Construct("tf_idf", {"max_tokens": 6_000, "min_count": 2, "ngrams": 1, "letters": [2, 4]})
_RIDGES = (0.5, 1, 2, 4, 8, 16, 32)
_TABLE_RIDGE = 0.3


class TextWorth(NamedTuple):
    gain: float
    """The share of the remaining squared error that the texts explain."""
    ridge: float
    """The penalty on their weights that does best, against the sum of the squared errors. Noise needs a high one."""


def text_worth(texts: Sequence[pl.Series], table: Array, outcomes: Array) -> TextWorth:
    """The columns of `table` and of `outcomes` have a mean of 0."""
    unexplained = _unexplained(table, outcomes)
    # Without a constant part the words would have to learn the mean, too.
    likeness = sum(map(_likeness, texts), np.ones((len(table),) * 2))
    errors = {ridge: np.square(_left_out_errors(likeness, ridge, unexplained)).sum() for ridge in _RIDGES}
    best, before = min(errors, key=errors.__getitem__), np.square(unexplained).sum()
    return TextWorth(float(1 - errors[best] / before), best) if before else TextWorth(0, max(_RIDGES))


def _likeness(texts: pl.Series) -> Array:
    texts = texts.str.head(_MOST_LETTERS)
    tokens = tokenize(texts)
    encoded = Words.fit(tokens, texts, _ENCODER).apply(tokens, texts).dense()
    return np.asarray(encoded @ encoded.T)


def _unexplained(table: Array, outcomes: Array) -> Array:
    """The errors of a model of the table that has a straight part and a curved one."""
    if not table.shape[1]:
        return outcomes
    products = table @ table.T / max(1, table.var(axis=0).sum())
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    return _left_out_errors(products + np.exp(-distances / 2), _TABLE_RIDGE, outcomes)


def _left_out_errors(likeness: Array, ridge: float, outcomes: Array) -> Array:
    # One `eigh` would serve every ridge, but its threads wait for each other for seconds on a busy machine.
    inverse = np.linalg.inv(likeness + ridge * np.eye(len(likeness)))
    return np.asarray(inverse @ outcomes / inverse.diagonal()[:, None])
