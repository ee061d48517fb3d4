"""The fused loop: many training steps in one call to TensorFlow."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .. import catalogue
from ..data.matrices import Array, Examples, Matrix, OneHot
from ..data.targets import TargetScale
from ..plan import OutputPlan, Plan
from ..plan.keras_calls import KerasCall, optimizer_call
from ..plan.passes import Passes, choose_passes
from ..scoring.readout import read_out
from .feeds import Feed, SparseFeed, feed_of, in_batches
from .network import Network, Tensor, densified, make
from .startup import native_log_dropped
from .trainee import Trainee


@dataclass(frozen=True)
class Outcome:
    loss_sums: Array
    """The total loss, then each output's if there are several, summed over the rows."""
    predictions: list[Array]
    """In the user's units."""


class Block(NamedTuple):
    """The rows of one call, batch by batch. An autoencoder has no target here: it is an input."""

    inputs: list[Feed]
    targets: list[Tensor | None]
    weights: list[Tensor]


class Engine:
    def __init__(self, plan: Plan, scales: Mapping[str, TargetScale], passes: Passes | None = None) -> None:
        self.plan = plan
        self.passes = passes or choose_passes(plan)
        self.batch_size = min(plan.train.batch_size, plan.data.rows["train"])
        self._scales = scales
        self.network = Network(plan, scales)
        self._trainee = Trainee(self.network, self.passes.xla)
        self._variables = self.network.model.variables + self._trainee.optimizer.variables
        rate = optimizer_call(plan.train).arguments.get("learning_rate")
        self._schedule = make(rate) if isinstance(rate, KerasCall) else None
        self._programs: dict[object, Callable[..., Any]] = {}

    def train(self, examples: Examples) -> Outcome:
        """A step for each batch of the rows, in order. There may be `slice_steps` batches at most."""
        whole = len(examples) - len(examples) % self.batch_size
        if self.passes.pad_last_batch or whole == len(examples):
            return self._train(examples, self.passes.slice_steps, self.batch_size)
        parts = [self._train(examples[:whole], self.passes.slice_steps, self.batch_size)] if whole else []
        parts.append(self._train(examples[whole:], 1, len(examples) - whole))
        predictions = [np.concatenate(each) for each in zip(*(part.predictions for part in parts), strict=True)]
        return Outcome(np.sum([part.loss_sums for part in parts], axis=0), predictions)

    def _train(self, examples: Examples, capacity: int, batch: int) -> Outcome:
        rows = np.clip(len(examples) - batch * np.arange(capacity), 0, batch)
        steps = int(np.count_nonzero(rows))
        block = self._block(examples, capacity, batch, training=True)
        for weights in block.weights:
            # The loss is a mean over the whole batch, so the real rows make up for the padding.
            weights[steps - 1] *= batch / rows[steps - 1]
        arguments = (block, np.array(steps, np.int32))
        losses, predictions = self._call(self._loop, arguments, (capacity, batch), self.passes.xla)
        return self._outcome(rows[:steps] @ losses.numpy()[:steps].astype(np.float64), predictions, len(examples))

    def _loop(self, block: Block, steps: Tensor) -> tuple[Tensor, list[Tensor]]:
        capacity, batch = block.weights[0].shape
        outputs = self.plan.model.outputs
        shapes = [(1 + len(outputs) if len(outputs) > 1 else 1,), *((batch, it.width) for it in outputs)]

        def train_step(step: Tensor, records: list[Any]) -> tuple[Tensor, list[Any]]:
            losses, predictions = self._trainee.train_step(self._batch(block, step))
            return step + 1, [it.write(step, new) for it, new in zip(records, [losses, *predictions], strict=True)]

        empty = [tf.TensorArray(tf.float32, capacity, element_shape=shape) for shape in shapes]
        _, records = tf.while_loop(lambda step, _: step < steps, train_step, (0, empty), parallel_iterations=1)
        losses, *predictions = (record.stack() for record in records)
        return losses, predictions

    def evaluate(self, examples: Examples) -> Outcome:
        """With dropout off, and no class weights. There may be `evaluation_rows` rows at most."""
        block = self._block(examples, 1, len(examples), training=False)
        losses, predictions = self._call(self._score, (block,), None, xla=False)
        return self._outcome(len(examples) * losses.numpy().astype(np.float64), predictions, len(examples))

    def _score(self, block: Block) -> tuple[Tensor, list[Tensor]]:
        return self._trainee.score_step(*self._batch(block, 0))

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...], shape: object, xla: bool) -> Any:
        """With a `shape`, the program is traced for exactly these batches. Without, it takes any number of rows."""
        key = (shape, *map(type, arguments[0].inputs))
        if key in self._programs:
            return self._programs[key](*tf.nest.map_structure(_tensor, arguments))

        def spec(values: Array | None) -> Any:
            return (
                None if values is None else tf.TensorSpec(values.shape if shape else [None] * values.ndim, values.dtype)
            )

        block, *others = tf.nest.map_structure(spec, arguments)
        for index, feed in enumerate(block.inputs):
            if isinstance(feed, SparseFeed):
                entries, values = tf.TensorSpec([None, 2], tf.int64), tf.TensorSpec([None], tf.float32)
                block.inputs[index] = feed._replace(entries=entries, values=values)
        traced = tf.function(function, jit_compile=xla, autograph=False)
        self._programs[key] = traced.get_concrete_function(block, *others)
        # The first call compiles. It gets a thread, so that this one can still hear Ctrl-C.
        compiler = ThreadPoolExecutor(1)
        try:
            with native_log_dropped():
                return compiler.submit(self._call, function, arguments, shape, xla).result()
        finally:
            compiler.shutdown(wait=False)

    def _block(self, examples: Examples, steps: int, batch: int, training: bool) -> Block:
        targets, weights = [], []
        for output, truth in zip(self.plan.model.outputs, examples.targets, strict=True):
            targets.append(None if output.reconstructs else in_batches(self._loss_target(output, truth), steps, batch))
            row_weights = np.ones(len(examples), np.float32) if examples.weights is None else examples.weights.copy()
            if training and output.class_weights:
                row_weights *= np.array(output.class_weights, np.float32)[_class_numbers(truth)]
            weights.append(in_batches(row_weights, steps, batch))
        return Block([feed_of(matrix, steps, batch) for matrix in examples.inputs], targets, weights)

    def _loss_target(self, output: OutputPlan, truth: Matrix) -> Array:
        if catalogue.entry("loss", output.loss.name).trait("indices"):
            return _class_numbers(truth).astype(np.int32)
        scale = self._scales.get(output.name)
        return (scale.scaled(truth.dense()) if scale else truth.dense()).astype(np.float32, copy=False)

    def _batch(self, block: Block, step: Any) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
        model = self.plan.model
        inputs = {it.name: feed.batch(step, it.width) for it, feed in zip(model.inputs, block.inputs, strict=True)}
        targets = []
        for output, values in zip(model.outputs, block.targets, strict=True):
            target = densified(inputs[output.reconstructs]) if output.reconstructs else tf.gather(values, step)
            targets.append(tf.ensure_shape(target, [None, output.width]) if target.shape.rank == 2 else target)
        weights = [tf.gather(values, step) for values in block.weights]
        return (list(inputs.values()), self._trainee.for_each_member(targets), self._trainee.for_each_member(weights))

    def _outcome(self, loss_sums: Array, predictions: list[Tensor], rows: int) -> Outcome:
        finished = []
        for output, tensor in zip(self.plan.model.outputs, predictions, strict=True):
            values, scale = np.asarray(tensor).reshape(-1, output.width)[:rows], self._scales.get(output.name)
            with np.errstate(all="ignore"):
                finished.append(scale.unscaled(values) if scale else read_out(output, values))
        return Outcome(loss_sums, finished)

    def weights(self) -> list[Array]:
        return [variable.numpy() for variable in self.network.model.weights]

    def set_weights(self, weights: list[Array]) -> None:
        self.network.model.set_weights(weights)

    def variables(self) -> list[Array]:
        """Unlike a .keras file, these include dropout's random state."""
        return [variable.numpy() for variable in self._variables]

    def set_variables(self, values: list[Array]) -> None:
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(value)

    def learning_rate(self, step: int) -> float:
        return float(self._schedule(step)) if self._schedule else float(self._trainee.optimizer.learning_rate)

    def finish(self) -> None:
        """Applies the weights' moving average if the optimizer keeps one, as `model.fit` does at its end."""
        self._trainee.optimizer.finalize_variable_values(self._trainee.trainable_weights)

    def save(self, path: Path) -> None:
        self.network.compile(self._trainee.optimizer).save(path)


def _tensor(values: Array | None) -> Tensor:
    return None if values is None else tf.convert_to_tensor(values)


def _class_numbers(truth: Matrix) -> Array:
    return truth.indices if isinstance(truth, OneHot) else truth.dense()[:, 0].astype(np.int64)
