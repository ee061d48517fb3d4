"""Carries encoded rows into the loop, and turns them into one batch at a time there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .. import catalogue
from ..data.matrices import Array, Bytes, Examples, Matrix, OneHot, Sparse
from ..data.targets import TargetScale
from ..plan import OutputPlan, Plan
from .network import Tensor
from .products import entries_between


class DenseFeed(NamedTuple):
    values: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        return tf.ensure_shape(tf.gather(self.values, step), [None, width])


class ByteFeed(NamedTuple):
    """Bytes are scaled only after their batch is picked."""

    values: Tensor
    scale: Tensor
    offset: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        return tf.cast(DenseFeed(self.values).batch(step, width), tf.float32) * self.scale + self.offset


class SparseFeed(NamedTuple):
    entries: Tensor
    """The row in its batch and the column of each value, in as few bytes as they fit."""
    values: Tensor
    starts: Tensor
    rows: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        first, end = tf.gather(self.starts, step), tf.gather(self.starts, step + 1)
        return entries_between(self.entries, self.values, first, end, tf.stack([self.rows, width]))


Feed = DenseFeed | ByteFeed | SparseFeed


class Block(NamedTuple):
    """The rows of one call, batch by batch. An autoencoder's target is empty here: it is an input."""

    inputs: list[Feed]
    targets: list[Tensor]
    weights: list[Tensor]
    steps: Tensor

    def signature(self, exact: bool) -> "Block":
        """The same structure, of tensor specs. The count of sparse entries is never exact."""

        def spec(tensor: Tensor) -> Any:
            return tf.TensorSpec(tensor.shape if exact else [None] * tensor.shape.rank, tensor.dtype)

        specs: Block = tf.nest.map_structure(spec, self)
        for index, feed in enumerate(specs.inputs):
            if isinstance(feed, SparseFeed):
                entries, values = tf.TensorSpec([None, 2], feed.entries.dtype), tf.TensorSpec([None], tf.float32)
                specs.inputs[index] = feed._replace(entries=entries, values=values)
        return specs


@dataclass(frozen=True)
class Call:
    block: Block
    tensors: list[Tensor]
    rows: Array
    """How many real rows each step has."""


@dataclass(frozen=True)
class Packer:
    plan: Plan
    scales: Mapping[str, TargetScale]

    def pack(self, examples: Examples, capacity: int, batch: int, training: bool) -> Call:
        """Rows of weight zero fill the end, so that every call has the same shape and needs no new program."""
        rows = np.minimum(len(examples) - np.arange(0, len(examples), batch), batch)
        targets, weights = [], []
        for output, truth in zip(self.plan.model.outputs, examples.targets, strict=True):
            target = np.empty((0, 0), np.float32) if output.reconstructs else self._loss_target(output, truth)
            targets.append(_in_batches(target, capacity, batch))
            row_weights = np.ones(len(examples), np.float32) if examples.weights is None else examples.weights.copy()
            if training and output.class_weights:
                row_weights *= np.array(output.class_weights, np.float32)[_class_numbers(truth)]
            # The loss is a mean over the whole batch, so the last real rows make up for the padding.
            row_weights[-rows[-1] :] *= batch / rows[-1]
            weights.append(_in_batches(row_weights, capacity, batch))
        inputs = [_feed(matrix, capacity, batch) for matrix in examples.inputs]
        block = tf.nest.map_structure(tf.constant, Block(inputs, targets, weights, np.array(len(rows), np.int32)))
        return Call(block, tf.nest.flatten(block), rows)

    def _loss_target(self, output: OutputPlan, truth: Matrix) -> Array:
        if catalogue.entry("loss", output.loss.name).trait("indices"):
            return _class_numbers(truth).astype(np.int32)
        scale = self.scales.get(output.name)
        return (scale.scaled(truth.dense()) if scale else truth.dense()).astype(np.float32, copy=False)


def _feed(matrix: Matrix, steps: int, batch: int) -> Feed:
    if isinstance(matrix, Bytes):
        return ByteFeed(_in_batches(matrix.values, steps, batch), matrix.scale, matrix.offset)
    if not isinstance(matrix, Sparse):
        return DenseFeed(_in_batches(matrix.dense(), steps, batch))
    entries = np.empty((len(matrix.columns), 2), np.uint16 if max(batch, matrix.width) < 2**16 else np.int32)
    entries[:, 0] = np.repeat((np.arange(len(matrix)) % batch).astype(entries.dtype), np.diff(matrix.starts))
    entries[:, 1] = matrix.columns
    starts = matrix.starts[np.minimum(np.arange(steps + 1) * batch, len(matrix))]
    return SparseFeed(entries, matrix.values, starts.astype(np.int32), np.array(batch, np.int64))


def _in_batches(values: Array, steps: int, batch: int) -> Array:
    if len(values) < steps * batch:
        values = np.concatenate([values, np.zeros((steps * batch - len(values), *values.shape[1:]), values.dtype)])
    return values.reshape(steps, batch, *values.shape[1:])


def _class_numbers(truth: Matrix) -> Array:
    return truth.indices if isinstance(truth, OneHot) else truth.dense()[:, 0].astype(np.int64)
