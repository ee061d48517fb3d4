"""The Keras model whose own `train_step` the fused loop calls."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from .bundles import SparseBatch, densified, height_of
from .libraries import keras, tf
from .masks import draw_masks
from .network import Network, Tensor, make_loss, make_optimizer, plainly
from .passes import Passes
from .products import dense_product


class Trainee(keras.Model):  # type: ignore[misc]
    """It shares the plain model's layers, and has an output and a loss for each member, on scaled targets.

    A step returns its losses and predictions in place of Keras's metrics: NumPy scores those afterwards,
    in the user's units and outside the loop.
    """

    def __init__(self, network: Network, passes: Passes) -> None:
        super().__init__(name="trainee")
        plan = network.plan
        self.plain = network.model
        self._network = network
        self._passes = passes
        self._members = plan.train.members
        # A plain object, because Keras would track a tensor that is set on the model itself.
        self._step = SimpleNamespace(losses=None)
        self._output_losses = tuple(make_loss(output) for output in plan.model.outputs)
        self._dropouts = [it for it in self.plain.layers if isinstance(it, keras.layers.Dropout) and it.rate]
        self.built = True
        self.compile(make_optimizer(plan), jit_compile=False)
        self.optimizer.build(self.trainable_weights)
        if passes.xla_parts:
            self._compile_the_update()

    def _compile_the_update(self) -> None:
        """In a graph, the optimizer goes over each weight a dozen times. Compiled, it goes over it once."""
        optimizer, weights = self.optimizer, self.trainable_weights
        apply = optimizer.apply
        update = tf.function(lambda gradients: apply(gradients, weights), jit_compile=True, autograph=False)
        optimizer.apply = lambda gradients, _: update(list(gradients))

    def for_each_member(self, by_output: list[Any]) -> list[Any]:
        return [value for value in by_output for _ in range(self._members)]

    def call(self, inputs: list[Tensor], training: bool = False) -> list[Tensor]:
        passes, rows = self._passes, height_of(inputs[0])
        in_xla = training and passes.xla
        masks = self._masks(rows) if in_xla else {}

        def apply(layer: Any, sources: list[Tensor]) -> Tensor:
            if isinstance(layer, keras.layers.Dropout) and not training:
                return sources[0]
            if isinstance(layer, keras.layers.Dense):
                kernel = layer.kernel.value
                if isinstance(sources[0], SparseBatch):
                    return self._dense(layer, sources[0].times(kernel.value(), passes.xla or passes.xla_parts))
                if in_xla:
                    halves = passes.halves(rows, *kernel.shape)
                    return self._dense(layer, dense_product(sources[0], kernel.value(), halves))
            sources = list(map(densified, sources))
            if id(layer) in masks:
                return tf.where(masks[id(layer)], sources[0] / (1 - layer.rate), 0.0)
            return plainly(layer, sources)

        return [densified(tensor) for members in self._network.forward(inputs, apply) for tensor in members]

    def _masks(self, rows: int) -> dict[int, Tensor]:
        by_width = defaultdict(list)
        for layer in self._dropouts:
            by_width[layer.output.shape[1]].append(layer)
        return {
            id(layer): mask
            for width, layers in by_width.items()
            for layer, mask in zip(layers, draw_masks(layers, rows, width), strict=True)
        }

    def _dense(self, layer: Any, product: Tensor) -> Tensor:
        """The rest of what a Dense layer computes."""
        outputs = layer.activation(product + layer.bias if layer.use_bias else product)
        if layer.activity_regularizer:
            self.add_loss(layer.activity_regularizer(outputs) / tf.cast(tf.shape(outputs)[0], tf.float32))
        return outputs

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> Tensor:
        """Keras's own makes a tracker for each output as it is traced, and so has the whole step traced twice."""
        members, outputs = self._members, self._network.plan.model.outputs
        each = zip(self.for_each_member(list(self._output_losses)), y, y_pred, sample_weight, strict=True)
        losses = [loss(*arguments) for loss, *arguments in each]
        by_output = [tf.add_n(losses[at : at + members]) for at in range(0, len(losses), members)]
        weighted = [output.weight * loss for output, loss in zip(outputs, by_output, strict=True)]
        total = tf.add_n([*weighted, *map(tf.reduce_sum, self.losses)])
        self._step.losses = [total, *by_output] if len(outputs) > 1 else [total]
        return total

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> tuple[Tensor, list[Tensor]]:
        """The mean loss of a member, then each output's if there are several; and the averaged predictions."""
        return tf.stack(self._step.losses) / self._members, self._averaged(y_pred)

    def score_step(self, x: list[Tensor], y: list[Tensor], sample_weight: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Like `test_step`, but an ensemble's loss is that of its average."""
        y_pred = self(x, training=False)
        if self._members > 1:
            y_pred = self.for_each_member(self._averaged(y_pred))
        self.compute_loss(x, y, y_pred, sample_weight, training=False)
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def _averaged(self, y_pred: list[Tensor]) -> list[Tensor]:
        if self._members == 1:
            return y_pred
        return [
            tf.add_n(y_pred[at : at + self._members]) / self._members for at in range(0, len(y_pred), self._members)
        ]
