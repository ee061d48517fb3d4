"""The fused loop: many training steps in one call to TensorFlow."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...common.machine import return_free_memory
from ...data.matrices import Array, Examples
from ...data.targets import TargetScale
from ...plan import Plan
from ...plan.keras_calls import KerasCall, optimizer_call
from ...runs.scoring.readout import read_out
from ..engine import NamedArrays, Outcome
from .bundles import densified
from .feeds import Block, Call, Packer
from .isolation import own_settings
from .libraries import tf
from .network import Network, Tensor, make
from .passes import Passes, choose_passes
from .startup import start_xla
from .trainee import Trainee
from .variables import named_variables, named_weights, values_of


class KerasEngine:
    """The `Engine` whose loop is a TensorFlow graph or an XLA program."""

    @own_settings()
    def __init__(self, plan: Plan, scales: Mapping[str, TargetScale], passes: Passes | None = None) -> None:
        self.plan = plan
        self.passes = passes or choose_passes(plan)
        self.training_rows = self.passes.slice_steps * plan.effective_batch_size
        self.scoring_rows = self.passes.evaluation_rows
        if self.passes.xla or self.passes.xla_parts:
            start_xla()
        self.network = Network(plan, scales)
        self._scales = scales
        self._trainee = Trainee(self.network, self.passes)
        self._weights = named_weights(self.network.model)
        self._variables = named_variables(self.network.model, self._trainee.optimizer)
        self._programs: dict[object, Callable[..., Any]] = {}

    def pack_for_training(self, examples: Examples, rows: Array) -> list[Call]:
        packer, steps, batch = Packer(self.plan, self._scales), self.passes.slice_steps, self.plan.effective_batch_size
        whole = len(rows) - len(rows) % batch
        if self.passes.pad_last_batch or whole == len(rows):
            return [packer.pack(examples, rows, steps, batch, training=True)]
        calls = [packer.pack(examples, rows[:whole], steps, batch, training=True)] if whole else []
        return [*calls, packer.pack(examples, rows[whole:], 1, len(rows) - whole, training=True)]

    def pack_for_scoring(self, examples: Examples, rows: Array) -> Call:
        # A sparse product is compiled for each number of rows.
        padded = self.passes.pad_last_batch and any(declared.sparse for declared in self.plan.model.inputs)
        batch = self.passes.evaluation_rows if padded else len(rows)
        return Packer(self.plan, self._scales).pack(examples, rows, 1, batch, training=False)

    def train(self, call: Call) -> Outcome:
        losses, predictions = self._run(self._loop, call, training=True)
        return Outcome(call.rows @ np.asarray(losses, np.float64)[: len(call.rows)], self._read(predictions, call))

    def evaluate(self, call: Call) -> Outcome:
        losses, predictions = self._run(self._score, call, training=False)
        return Outcome(call.rows[0] * np.asarray(losses, np.float64), self._read(predictions, call))

    def _loop(self, block: Block) -> tuple[Tensor, list[Tensor]]:
        capacity, batch = block.weights[0].shape
        outputs = self.plan.model.outputs
        shapes = [(1 + len(outputs) if len(outputs) > 1 else 1,), *((batch, it.width) for it in outputs)]

        def train_step(step: Tensor, records: list[Any]) -> tuple[Tensor, list[Any]]:
            losses, predictions = self._trainee.train_step(self._batch(block, step))
            return step + 1, [it.write(step, new) for it, new in zip(records, [losses, *predictions], strict=True)]

        empty = [tf.TensorArray(tf.float32, capacity, element_shape=shape) for shape in shapes]
        _, records = tf.while_loop(lambda step, _: step < block.steps, train_step, (0, empty), parallel_iterations=1)
        losses, *predictions = (record.stack() for record in records)
        return losses, predictions

    def _score(self, block: Block) -> tuple[Tensor, list[Tensor]]:
        return self._trainee.score_step(*self._batch(block, 0))

    def _batch(self, block: Block, step: Any) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
        model, height = self.plan.model, block.weights[0].shape[1] or tf.shape(block.weights[0])[1]
        feeds = zip(model.inputs, block.inputs, strict=True)
        inputs = {declared.name: feed.batch(step, height, declared.width) for declared, feed in feeds}
        targets = []
        for output, values in zip(model.outputs, block.targets, strict=True):
            target = densified(inputs[output.reconstructs]) if output.reconstructs else tf.gather(values, step)
            targets.append(tf.ensure_shape(target, [None, output.width]) if target.shape.rank == 2 else target)
        weights = [tf.gather(values, step) for values in block.weights]
        return list(inputs.values()), self._trainee.for_each_member(targets), self._trainee.for_each_member(weights)

    def _run(self, function: Callable[[Block], Any], call: Call, training: bool) -> Any:
        """A training program is made for exactly one shape of batches. A scoring one takes any number of rows."""
        key = (*((it.dtype, training and tuple(it.shape)) for it in call.tensors), *map(type, call.block.inputs))
        if key in self._programs:
            return self._programs[key](*call.tensors)

        def on_flat(*tensors: Tensor) -> Any:
            return function(tf.nest.pack_sequence_as(layout, tensors))

        layout = call.block.signature(exact=training)
        traced = tf.function(on_flat, jit_compile=training and self.passes.xla, autograph=False)
        with own_settings():
            self._programs[key] = traced.get_concrete_function(*tf.nest.flatten(layout))
        # The first call compiles. It gets a thread, so that this one can still hear Ctrl-C.
        compiler = ThreadPoolExecutor(1)
        try:
            return compiler.submit(self._programs[key], *call.tensors).result()
        finally:
            compiler.shutdown(wait=False)
            return_free_memory()

    def _read(self, predictions: list[Tensor], call: Call) -> list[Array]:
        finished = []
        for output, tensor in zip(self.plan.model.outputs, predictions, strict=True):
            values, scale = (
                np.asarray(tensor).reshape(-1, output.width)[: call.rows.sum()],
                self._scales.get(output.name),
            )
            with np.errstate(all="ignore"):
                finished.append(scale.unscaled(values) if scale else read_out(output, values))
        return finished

    def weights(self) -> NamedArrays:
        return values_of(self._weights)

    def variables(self) -> NamedArrays:
        return values_of(self._variables)

    def assign(self, values: NamedArrays) -> None:
        for name, value in values.items():
            self._variables[name].assign(value)

    @own_settings()
    def learning_rates(self, steps: Array) -> list[float]:
        rate = optimizer_call(self.plan).arguments.get("learning_rate")
        if not isinstance(rate, KerasCall):
            return [float(self._trainee.optimizer.learning_rate)] * len(steps)
        return list(map(float, map(make(rate), steps)))

    @own_settings()
    def penalty(self) -> float:
        weights = [it for it in self.network.model.trainable_weights if it.regularizer]
        return float(sum(weight.regularizer(weight) for weight in weights)) / self.plan.train.members

    @contextmanager
    def averaged(self) -> Iterator[None]:
        weights = self.weights()
        self.finish()
        try:
            yield
        finally:
            self.assign(weights)

    def finish(self) -> None:
        self._trainee.optimizer.finalize_variable_values(self._trainee.trainable_weights)

    @own_settings()
    def save(self, path: Path) -> None:
        self.network.compile(self._trainee.optimizer).save(path)
