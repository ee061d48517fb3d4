"""One batch through Keras's layers, losses and optimizer. Both engines run this, so the mathematics stands once."""

from collections.abc import Sequence
from typing import Any

from .libraries import keras, tf
from .network import Member, Network, Tensor, layers_of, make_loss, plainly

Result = tuple[Tensor, list[Tensor]]
"""A member's mean loss, then each output's if there are several; and each output's averaged predictions."""


class Steps:
    """Each member has a loss of its own, on scaled targets. NumPy scores the predictions afterwards."""

    def __init__(self, network: Network, members: Sequence[Member], optimizer: Any) -> None:
        self._network, self._members, self._optimizer = network, members, optimizer
        self._outputs = network.plan.model.outputs
        self._losses = [make_loss(output) for output in self._outputs]
        self._layers = layers_of(members)
        self._weights = [weight for layer in self._layers for weight in layer.trainable_weights]

    def train(self, inputs: list[Tensor], targets: list[Tensor], weights: list[Tensor]) -> Result:
        with tf.GradientTape() as tape:
            predicted, penalties = self._forward(inputs, training=True)
            losses = self._losses_of(predicted, penalties, self._targets(inputs, targets), weights)
        self._optimizer.apply(tape.gradient(losses[0], self._weights), self._weights)
        return tf.stack(losses) / len(self._members), list(map(_mean, predicted))

    def score(self, inputs: list[Tensor], targets: list[Tensor], weights: list[Tensor]) -> Result:
        """An ensemble's loss is that of its average."""
        predicted, penalties = self._forward(inputs, training=False)
        averages = list(map(_mean, predicted))
        penalties = [penalty / len(self._members) for penalty in penalties]
        losses = self._losses_of([[it] for it in averages], penalties, self._targets(inputs, targets), weights)
        return tf.stack(losses), averages

    def _forward(self, inputs: list[Tensor], training: bool) -> tuple[list[list[Tensor]], list[Tensor]]:
        penalties: list[Tensor] = []

        def apply(layer: Any, sources: list[Tensor]) -> Tensor:
            if isinstance(layer, keras.layers.Dense) and isinstance(sources[0], tf.SparseTensor):
                return _sparse_dense(layer, sources[0], penalties)
            sources = list(map(_densified, sources))
            if not isinstance(layer, keras.Layer):
                return plainly(layer, sources)
            result = plainly(layer, sources, training=training)
            penalties.extend(layer.losses)
            return result

        predicted = self._network.forward(self._members, inputs, apply)
        return [list(map(_densified, members)) for members in predicted], penalties

    def _targets(self, inputs: list[Tensor], targets: list[Tensor]) -> list[Tensor]:
        named = {it.name: tensor for it, tensor in zip(self._network.plan.model.inputs, inputs, strict=True)}
        return [
            _densified(named[output.reconstructs]) if output.reconstructs else target
            for output, target in zip(self._outputs, targets, strict=True)
        ]

    def _losses_of(
        self, predicted: list[list[Tensor]], penalties: list[Tensor], targets: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        by_output = [
            tf.add_n([loss(target, member, weight) for member in members])
            for loss, members, target, weight in zip(self._losses, predicted, targets, weights, strict=True)
        ]
        weighted = [output.weight * loss for output, loss in zip(self._outputs, by_output, strict=True)]
        total = tf.add_n([*weighted, *map(tf.reduce_sum, penalties)])
        return [total, *by_output] if len(by_output) > 1 else [total]


def _mean(members: list[Tensor]) -> Tensor:
    """A lone member's tensor stays as it is, since Keras's losses look on it for the logits."""
    return tf.add_n(members) / len(members) if len(members) > 1 else members[0]


def _densified(tensor: Tensor) -> Tensor:
    if not isinstance(tensor, tf.SparseTensor):
        return tensor
    return tf.ensure_shape(tf.scatter_nd(tensor.indices, tensor.values, tensor.dense_shape), tensor.shape)


def _sparse_dense(layer: Any, rows: Tensor, penalties: list[Tensor]) -> Tensor:
    """Keras's own sparse product has a sparse gradient, which would change what the optimizer does."""
    product = tf.sparse.sparse_dense_matmul(rows, layer.kernel)
    result = layer.activation(product + layer.bias if layer.use_bias else product)
    penalties.extend(weight.regularizer(weight) for weight in layer.trainable_weights if weight.regularizer)
    if layer.activity_regularizer:
        penalties.append(layer.activity_regularizer(result) / tf.cast(tf.shape(result)[0], tf.float32))
    return result
