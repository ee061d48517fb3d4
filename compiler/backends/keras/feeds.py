"""Carries encoded rows into the loop, and turns them into one batch at a time there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...data.matrices import Array, Bytes, Examples, Matrix, OneHot, Sparse
from ...data.targets import TargetScale
from ...language import catalogue
from ...plan import OutputPlan, Plan
from .buffers import as_tensor, in_batches
from .bundles import SparseBatch, bundles_of
from .libraries import tf
from .network import Tensor


class DenseFeed(NamedTuple):
    values: Tensor

    def batch(self, step: Any, height: Any, width: int) -> Tensor:
        return tf.ensure_shape(tf.gather(self.values, step), [None, width])


class ByteFeed(NamedTuple):
    """Bytes are scaled only after their batch is picked."""

    values: Tensor
    scale: Tensor
    offset: Tensor

    def batch(self, step: Any, height: Any, width: int) -> Tensor:
        return tf.cast(DenseFeed(self.values).batch(step, height, width), tf.float32) * self.scale + self.offset


class SparseFeed(NamedTuple):
    rows: Tensor
    columns: Tensor
    values: Tensor
    starts: Tensor

    def batch(self, step: Any, height: Any, width: int) -> SparseBatch:
        first, end = tf.gather(self.starts, step), tf.gather(self.starts, step + 1)
        return SparseBatch(
            self.rows, self.columns, self.values, first, end, tf.convert_to_tensor(height), tf.constant(width)
        )


Feed = DenseFeed | ByteFeed | SparseFeed


class Block(NamedTuple):
    """The rows of one call, batch by batch. An autoencoder's target is empty here: it is an input."""

    inputs: list[Feed]
    targets: list[Tensor]
    weights: list[Tensor]
    steps: Tensor

    def signature(self, exact: bool) -> "Block":
        """The same structure, of tensor specs."""

        def spec(tensor: Tensor) -> Any:
            return tf.TensorSpec(tensor.shape if exact else [None] * tensor.shape.rank, tensor.dtype)

        specs: Block = tf.nest.map_structure(spec, self)
        return specs


@dataclass(frozen=True)
class Call:
    block: Block
    tensors: list[Tensor]
    rows: Array
    """How many real rows each step has."""
    truths: list[Array]
    """For each output, in the user's units."""

    @property
    def nbytes(self) -> int:
        return sum(tensor.shape.num_elements() * tensor.dtype.size for tensor in self.tensors)


@dataclass(frozen=True)
class Packer:
    plan: Plan
    scales: Mapping[str, TargetScale]

    def pack(self, examples: Examples, rows: Array, steps: int, batch: int, training: bool) -> Call:
        """Rows of weight zero fill the end, so that every call has the same shape and needs no new program."""
        sizes = np.minimum(len(rows) - np.arange(0, len(rows), batch), batch)
        truths, targets, weights = [], [], []
        for output, matrix in zip(self.plan.model.outputs, examples.targets, strict=True):
            truth = matrix[rows]
            truths.append(truth.dense())
            if output.reconstructs:
                targets.append(np.empty((0, 0), np.float32))
            else:
                targets.append(in_batches(self._loss_target(output, truth, truths[-1]), steps, batch))
            row_weights = np.ones(len(rows), np.float32) if examples.weights is None else examples.weights[rows]
            if training and output.class_weights:
                row_weights *= np.array(output.class_weights, np.float32)[_class_numbers(truth)]
            # The loss is a mean over the whole batch, so the last real rows make up for the padding.
            row_weights[-sizes[-1] :] *= batch / sizes[-1]
            weights.append(in_batches(row_weights, steps, batch))
        inputs = [_feed(matrix, rows, steps, batch) for matrix in examples.inputs]
        block = tf.nest.map_structure(as_tensor, Block(inputs, targets, weights, np.array(len(sizes), np.int32)))
        return Call(block, tf.nest.flatten(block), sizes, truths)

    def _loss_target(self, output: OutputPlan, truth: Matrix, values: Array) -> Array:
        if catalogue.entry("loss", output.loss.name).traits.indices:
            return _class_numbers(truth).astype(np.int32)
        scale = self.scales.get(output.name)
        return (scale.scaled(values) if scale else values).astype(np.float32, copy=False)


def _feed(matrix: Matrix, rows: Array, steps: int, batch: int) -> Feed:
    if isinstance(matrix, Bytes):
        return ByteFeed(in_batches(matrix.values, steps, batch, rows), matrix.scale, matrix.offset)
    if isinstance(matrix, Sparse):
        return SparseFeed(*bundles_of(matrix).in_pages(rows, steps, batch))
    if isinstance(matrix, OneHot):
        return DenseFeed(in_batches(matrix[rows].dense(), steps, batch))
    return DenseFeed(in_batches(matrix.values, steps, batch, rows))


def _class_numbers(truth: Matrix) -> Array:
    return truth.indices if isinstance(truth, OneHot) else truth.dense()[:, 0].astype(np.int64)
