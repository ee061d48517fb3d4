"""The parts of a streamed run of format version 1. Its checkpoint can go on only with the rows that it trained on."""

import zlib

import numpy as np
import polars as pl

from ...plan.facts import Request
from ..matrices import Array
from ..sampling import Sampling, uniform
from ..table import Indices


def divide_by_hash(
    keys: pl.DataFrame, request: Request, sampling: Sampling, sampled_order: Array
) -> dict[str, Indices]:
    parts = _divide(keys, request, sampling, sampled_order, np.ones(len(keys), bool))
    data = request.data
    if "class" in keys.columns and not data.group and not {data.test.kind, data.validation.kind} & {"first", "last"}:
        # A label that chance kept out of training went there whole.
        trained = keys["class"].is_in(keys["class"].filter(parts["train"]).unique().implode()).to_numpy()
        parts = _divide(keys, request, sampling, sampled_order, trained)
    return {part: keys["position"].to_numpy()[rows] for part, rows in parts.items() if rows.any()}


def _divide(keys: pl.DataFrame, request: Request, sampling: Sampling, order: Array, movable: Array) -> dict[str, Array]:
    data, hashed = request.data, keys["position"].to_numpy()
    place = hashed / sampling.rows
    if data.order:
        place = np.searchsorted(np.sort(order), keys["order"].to_numpy()) / (len(order) + 1)
    if data.group:
        groups = keys["group"].cast(pl.String).fill_null("")
        hashed = groups.replace_strict({it: zlib.crc32(it.encode()) for it in groups.unique()}).to_numpy()
    parts, remaining, low, high, left = {}, np.ones(len(keys), bool), 0.0, 1.0, 1.0
    for salt, (part, split) in enumerate((("test", data.test), ("validation", data.validation)), 1):
        share = split.size if split.size < 1 else min(1, split.size / max(1, sampling.rows * left))
        if split.kind == "first":
            chosen = place < (low := low + share * (high - low))
        elif split.kind == "last":
            chosen = place >= (high := high - share * (high - low))
        else:
            chosen = (uniform(hashed, salt + 3 * request.seed) < share) & movable
        parts[part], remaining, left = remaining & chosen, remaining & ~chosen, left * (1 - share)
    return {"train": remaining, "validation": parts["validation"], "test": parts["test"]}
