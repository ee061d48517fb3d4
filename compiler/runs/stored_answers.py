"""Reads the answers back from a run's file of predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from ..plan import OutputPlan
from .predictions import certainty_name
from .scoring.assessment import answer_names, labels_of
from .scoring.readout import gives_probabilities


@dataclass(frozen=True)
class StoredAnswer:
    """For an autoencoder, `predicted` is each row's error, and nothing is `actual`."""

    output: OutputPlan
    name: str
    actual: list[str]
    predicted: list[str]
    sureness: list[float] | None = None
    """The probability of each predicted label."""


def stored_answers(output: OutputPlan, frame: pl.DataFrame) -> Iterator[StoredAnswer]:
    """A column whose name the file had to change, since it was taken or looked like a formula, is passed over."""
    if output.reconstructs:
        yield StoredAnswer(
            output, output.name, [], frame.get_column(f"{output.name}_error", default=pl.Series()).to_list()
        )
        return
    for index, name in enumerate(answer_names(output)):
        if f"{name}_actual" in frame.columns:
            actual, predicted = frame[f"{name}_actual"].to_list(), frame[name].to_list()
            yield StoredAnswer(output, name, actual, predicted, _sureness(output, name, index, frame))


def _sureness(output: OutputPlan, name: str, index: int, frame: pl.DataFrame) -> list[float] | None:
    if not gives_probabilities(output):
        return None
    names = [certainty_name(output, name, label) for label in (None, *labels_of(output, index))]
    shares = [frame[it].cast(pl.Float64) for it in names if it in frame.columns]
    surest = [max(row) for row in zip(*shares, strict=True)]
    return surest if output.task == "classes" else [it if it > output.threshold else 1 - it for it in surest]
