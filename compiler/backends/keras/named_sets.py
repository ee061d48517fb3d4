"""Keras's named data sets, through its own loaders, so that their order, checksums and cache are Keras's."""

import socket
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...data.sources.arrays import table_of_arrays
from ...data.table import SourceTables, Table
from ...plan import Reading
from .libraries import keras

_TIMEOUT_SECONDS = 5


def load_named_set(name: str, reading: Reading) -> SourceTables:
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        with redirect_stdout(sys.stderr):
            parts = (
                keras.datasets.imdb.load_data(start_char=None, index_from=0, num_words=sys.maxsize)
                if name == "imdb"
                else getattr(keras.datasets, name).load_data()
            )
            words = keras.datasets.imdb.get_word_index() if name == "imdb" else None
    except Exception as error:  # Keras raises a bare Exception when a download fails.
        message = f"this set is not in Keras's cache, and it could not be downloaded: {error}"
        raise failure("download-failed", name, message, "pass a local copy with --data PATH") from error
    finally:
        socket.setdefaulttimeout(timeout)
    if words is None:
        return SourceTables(*(table_of_arrays({"image": x, "label": y}, name, reading) for x, y in parts))
    return SourceTables(
        *(Table.of({"text": _reviews(x, words), "label": pl.Series(y)}, name, reading) for x, y in parts)
    )


def _reviews(reviews: Any, word_index: dict[str, int]) -> pl.Series:
    """Back to words, so that the named set and raw reviews go through the same tokenizer."""
    words = np.full(max(word_index.values()) + 1, "", object)
    words[list(word_index.values())] = list(word_index)
    return pl.Series([" ".join(words[np.asarray(review, int)]) for review in reviews], dtype=pl.String)
