"""The TensorFlow loop: many training steps in one call to a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...data.matrices import Array, Examples
from ...plan import Plan
from ..batches import in_users_units, loss_count, misfit, wanted_of
from ..engine import Outcome, Scales
from .feeds import Feed, feed_of
from .isolation import own_settings
from .libraries import tf
from .network import Tensor
from .pace import rows_to_score, steps_to_a_call
from .state import ModelState
from .steps import Result, Steps


class _Block(NamedTuple):
    inputs: list[Feed]
    targets: list[Tensor]
    weights: list[Tensor]


@dataclass(frozen=True)
class _Rows:
    block: _Block
    truths: list[Array]

    @property
    def nbytes(self) -> int:
        return sum(tensor.shape.num_elements() * tensor.dtype.size for tensor in tf.nest.flatten(self.block))


class KerasEngine(ModelState):
    """The `Engine` whose loop is a TensorFlow graph."""

    def __init__(self, plan: Plan, scales: Scales) -> None:
        super().__init__(plan, scales)
        self.training_rows = steps_to_a_call(plan) * plan.effective_batch_size
        self.scoring_rows = rows_to_score(plan)
        self.scales = scales
        self._steps = Steps(self.network, self.network.members, self.optimizer)
        self._graphs: dict[object, Callable[..., Result]] = {}

    def pack_for_training(self, examples: Examples, rows: Array) -> list[_Rows]:
        return [self._pack(examples, rows, training=True)]

    def pack_for_scoring(self, examples: Examples, rows: Array) -> _Rows:
        return self._pack(examples, rows, training=False)

    def _pack(self, examples: Examples, rows: Array, training: bool) -> _Rows:
        truths, targets, weights = wanted_of(self.plan, self.scales, examples, rows, training)
        block = _Block([feed_of(matrix[rows]) for matrix in examples.inputs], targets, weights)
        return _Rows(tf.nest.map_structure(tf.constant, block), truths)

    def train(self, rows: _Rows) -> Outcome:
        return self._run(self._train, rows.block)

    def evaluate(self, rows: _Rows) -> Outcome:
        return self._run(self._score, rows.block)

    def _train(self, block: _Block) -> Result:
        outputs, batch, count = self.plan.model.outputs, self.plan.effective_batch_size, tf.size(block.weights[0])

        def train_step(step: Tensor, sums: Tensor, records: list[Any]) -> tuple[Tensor, Tensor, list[Any]]:
            losses, predictions = self._step(self._steps.train, block, step * batch, batch)
            return step + 1, sums + losses, [it.write(step, new) for it, new in zip(records, predictions, strict=True)]

        steps = -(-count // batch)
        sums = tf.zeros(loss_count(self.plan), tf.float64)
        empty = [tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=(None, it.width)) for it in outputs]
        _, sums, records = tf.while_loop(
            lambda step, *_: step < steps, train_step, (0, sums, empty), parallel_iterations=1
        )
        return sums, [record.concat() for record in records]

    def _score(self, block: _Block) -> Result:
        return self._step(self._steps.score, block, 0, tf.size(block.weights[0]))

    def _step(self, step: Callable[..., Result], block: _Block, first: Any, most: Any) -> Result:
        """The losses come summed over the rows."""
        end = tf.minimum(first + most, tf.size(block.weights[0]))
        feeds = zip(self.plan.model.inputs, block.inputs, strict=True)
        inputs = [feed.batch(first, end, declared.width) for declared, feed in feeds]
        targets, weights = ([values[first:end] for values in each] for each in (block.targets, block.weights))
        losses, predictions = step(inputs, targets, weights)
        return tf.cast(losses, tf.float64) * tf.cast(end - first, tf.float64), predictions

    def _run(self, function: Callable[[_Block], Result], block: _Block) -> Outcome:
        tensors = tf.nest.flatten(block)
        key = (function.__name__, *map(type, block.inputs))
        if key not in self._graphs:
            any_rows = [tf.TensorSpec([None, *it.shape[1:]][: it.shape.rank], it.dtype) for it in tensors]
            graph = tf.function(lambda *flat: function(tf.nest.pack_sequence_as(block, flat)), autograph=False)
            with own_settings():
                self._graphs[key] = graph.get_concrete_function(*any_rows)
        try:
            sums, predictions = self._graphs[key](*tensors)
        except tf.errors.InvalidArgumentError as error:
            if not all(np.isfinite(it).all() for it in self.variables().values()):
                # Keras's sparse arithmetic can fail on weights that have diverged.
                return Outcome(np.array([np.nan]), [])
            raise misfit(self.plan, "they hold a number that the model has no place for") from error
        return Outcome(np.asarray(sums), in_users_units(self.plan, self.scales, list(map(np.asarray, predictions))))
