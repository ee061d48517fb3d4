"""Encoders from numbers to numbers. A missing value is NaN until `fill` replaces it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from ...plan import Construct
from ..matrices import Array

_CHUNK_VALUES = 1 << 18


@dataclass(frozen=True)
class Numbers:
    """raw × scale + offset. The product is put off, so that bytes can stay bytes."""

    raw: Array
    scale: Array = field(default_factory=lambda: np.ones(1))
    offset: Array = field(default_factory=lambda: np.zeros(1))

    def values(self) -> Array:
        if (self.scale == 1).all() and not self.offset.any() and self.raw.dtype.kind == "f":
            return self.raw
        exact = np.result_type(self.raw.dtype, np.float32)
        return np.asarray(self.raw * self.scale.astype(exact) + self.offset.astype(exact))

    def _chunks(self) -> Iterator[Array]:
        rows = max(1, _CHUNK_VALUES // max(1, self.raw.shape[1]))
        return (self.raw[start : start + rows] for start in range(0, len(self.raw), rows))

    def moments(self) -> tuple[Array, Array]:
        """Each feature's mean and variance."""
        pivot = np.nan_to_num(self.raw[0].astype(np.float64))
        count, total, squares = np.zeros((3, self.raw.shape[1]))
        for chunk in self._chunks():
            centred = chunk - pivot
            count += len(chunk)
            if chunk.dtype.kind == "f" and (gaps := np.isnan(centred)).any():
                centred[gaps] = 0
                count -= gaps.sum(axis=0)
            total += centred.sum(axis=0)
            squares += np.einsum("ij,ij->j", centred, centred)
        mean = total / np.maximum(count, 1)
        variance = np.maximum(squares / np.maximum(count, 1) - mean**2, 0)
        return (mean + pivot) * self.scale + self.offset, variance * self.scale**2

    def quantiles(self, shares: list[float]) -> Array:
        """One row for each share. A feature with no values at all gives zeros."""
        # Sorting is vectorized, and so faster than selecting. It puts NaN last.
        ordered = np.sort(self.raw, axis=0)
        present = len(ordered) - np.isnan(ordered).sum(axis=0)
        places = np.multiply.outer(shares, np.maximum(present - 1, 0))
        below, above = (
            np.take_along_axis(ordered, it(places).astype(int), 0).astype(float) for it in (np.floor, np.ceil)
        )
        with np.errstate(all="ignore"):
            found = (below + (above - below) * (places % 1)) * self.scale + self.offset
        return np.sort(np.nan_to_num(found), axis=0)


class Step(Struct, frozen=True, tag_field="step", forbid_unknown_fields=True):
    """A fitted encoder. Its JSON names its kind under "step"."""


class Affine(Step, frozen=True, tag="affine"):
    """value × scale + offset."""

    scale: list[float]
    offset: list[float]

    def apply(self, numbers: Numbers) -> Numbers:
        return Numbers(numbers.raw, numbers.scale * self.scale, numbers.offset * self.scale + self.offset)


class Fill(Step, frozen=True, tag="fill"):
    """`flagged` lists the features whose gaps are also marked, after the feature's other values."""

    values: list[float]
    flagged: list[int]

    def apply(self, numbers: Numbers) -> Numbers:
        if numbers.raw.dtype.kind != "f" or not np.isnan(numbers.raw).any():
            return numbers
        values = numbers.values()
        return Numbers(np.where(np.isnan(values), np.asarray(self.values, values.dtype), values))


class Log1p(Step, frozen=True, tag="log1p"):
    def apply(self, numbers: Numbers) -> Numbers:
        return Numbers(signed_log1p(numbers.values()))


class Clip(Step, frozen=True, tag="clip"):
    low: float | None
    high: float | None

    def apply(self, numbers: Numbers) -> Numbers:
        return Numbers(np.clip(numbers.values(), self.low, self.high))


class SmoothClip(Step, frozen=True, tag="smooth_clip"):
    """value / sqrt(1 + (value / limit)²)."""

    limit: float

    def apply(self, numbers: Numbers) -> Numbers:
        values = numbers.values()
        return Numbers(values / np.hypot(1, values / self.limit))


class Ramps(Step, frozen=True, tag="ramps"):
    """For each feature, a ramp from 0 to 1 between each pair of its edges."""

    edges: list[list[float]]

    def apply(self, numbers: Numbers) -> Numbers:
        source = np.repeat(np.arange(len(self.edges)), [len(edges) - 1 for edges in self.edges])
        lows = np.concatenate([edges[:-1] for edges in self.edges])
        ramps = numbers.values()[:, source] - lows
        ramps /= np.concatenate([np.diff(edges) for edges in self.edges])
        return Numbers(np.clip(ramps, 0, 1, out=ramps))


NumberStep = Affine | Fill | Log1p | Clip | SmoothClip | Ramps


def signed_log1p(values: Array) -> Array:
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))


def spread_or_one(spread: Array, centre: Array) -> Array:
    """A constant column's scale is 1. Rounding can leave it a tiny spread, which counts as none."""
    return np.where(spread > 1e-13 * np.abs(centre), spread, 1.0)


def _centred(centre: Array, spread: Array) -> Affine:
    spread = spread_or_one(np.broadcast_to(spread, centre.shape), centre)
    return Affine((1 / spread).tolist(), (-centre / spread).tolist())


def _standardize(numbers: Numbers, encoder: Construct) -> list[NumberStep]:
    mean, variance = numbers.moments()
    return [_centred(mean, np.sqrt(variance.mean() if encoder["std"] == "global" else variance))]


def _min_max(numbers: Numbers, encoder: Construct) -> list[NumberStep]:
    low, high = numbers.quantiles([0, 1])
    return [_centred(low, high - low)]


def _robust_scale(numbers: Numbers, encoder: Construct) -> list[NumberStep]:
    low, lower, median, upper, high = numbers.quantiles([0, 0.25, 0.5, 0.75, 1])
    # A column that is mostly one value has no interquartile range.
    spread = np.where(upper > lower, upper - lower, np.minimum((high - low) / 2, 2 * np.sqrt(numbers.moments()[1])))
    limit = encoder.optional("smooth_clip", float)
    return [_centred(median, spread), *([SmoothClip(limit)] if limit else [])]


def _fill(numbers: Numbers, encoder: Construct) -> list[NumberStep]:
    value = encoder["value"]
    values = numbers.quantiles([0.5])[0] if value == "median" else numbers.moments()[0] if value == "mean" else value
    flagged = np.flatnonzero(np.isnan(numbers.raw).any(axis=0)).tolist() if encoder["indicator"] else []
    return [Fill(np.broadcast_to(np.asarray(values, float), numbers.raw.shape[1:]).tolist(), flagged)]


def _piecewise_linear(numbers: Numbers, encoder: Construct) -> list[NumberStep]:
    quantiles = numbers.quantiles(np.linspace(0, 1, encoder.integer("bins") + 1).tolist())
    edges = [np.unique(column).tolist() for column in quantiles.T]
    return [Ramps([found if len(found) > 1 else [found[0], found[0] + max(1, abs(found[0]))] for found in edges])]


FITTERS: dict[str, Callable[[Numbers, Construct], list[NumberStep]]] = {
    "rescale": lambda numbers, encoder: [Affine([encoder.number("scale")], [encoder.number("offset")])],
    "standardize": _standardize,
    "min_max": _min_max,
    "robust_scale": _robust_scale,
    "log1p": lambda numbers, encoder: [Log1p()],
    "clip": lambda numbers, encoder: [Clip(encoder.optional("min", float), encoder.optional("max", float))],
    "fill": _fill,
    "piecewise_linear": _piecewise_linear,
}
