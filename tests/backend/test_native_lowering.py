"""Options that make Keras trace other operations: the native engine lowers those too, to the same results."""

import numpy as np
import pytest
from native_support import prepared

from mlpspec.backends import find_backend

CLASSES, NUMBERS = "output kind = h -> dense(3{})", "output pair(scale_target = false) = h -> dense(2)"
YES_NO = "output flag = h -> dense(1{})"
OPTIONS = [
    (
        "batch_norm(center = false, scale = false)",
        CLASSES.format(", softmax"),
        "categorical_focal_crossentropy(0.5, 1.3, label_smoothing = 0.1)",
        "sgd(polynomial_decay(0.1, 3, cycle = true, power = 0.7))",
    ),
    (
        "layer_norm(center = false, scale = false)",
        CLASSES.format(""),
        "sparse_categorical_focal_crossentropy(gamma = 0.5, from_logits = true)",
        "sgd(exponential_decay(0.1, 2, 0.5, staircase = true))",
    ),
    (
        "dense(5, kernel_regularizer = orthogonal_regularizer(mode = columns))",
        CLASSES.format(""),
        "sparse_categorical_crossentropy(true)",
        "adafactor(relative_step = false)",
    ),
    (
        "relu(max_value = 0.5)",
        CLASSES.format(""),
        "categorical_focal_crossentropy(from_logits = true)",
        "ftrl(0.1, -0.3, l1_regularization_strength = 0.01, l2_shrinkage_regularization_strength = 0.1, beta = 1)",
    ),
    (
        "relu(threshold = 0.2)",
        YES_NO.format(""),
        "binary_focal_crossentropy(from_logits = true, label_smoothing = 0.1)",
        "sgd(0.1, use_ema = true, ema_overwrite_frequency = 3)",
    ),
    (
        "dense(5, selu, activity_regularizer = l1_l2(0.1, 0.1))",
        YES_NO.format(", hard_sigmoid"),
        "binary_crossentropy(label_smoothing = 0.2)",
        "schedule_free_adamw(warmup_steps = 2)",
    ),
    (
        "dense(5, kernel_regularizer = l1_l2(0.1, 0.1))",
        NUMBERS,
        "huber(0.1)",
        "muon(nesterov = false, exclude_outputs = false)",
    ),
    (
        "alpha_dropout(0.2)",
        NUMBERS,
        "cosine_similarity",
        "lamb(weight_decay = 0.1, gradient_accumulation_steps = 3, global_clipnorm = 0.2)",
    ),
]


@pytest.mark.parametrize(("layer", "output", "loss", "optimizer"), OPTIONS)
def test_options_that_change_the_trace(layer, output, loss, optimizer):
    model = f"input x  h = x -> dense(6, use_bias = false) -> {layer}  {output}"
    plan, train, validation = prepared(model, f"loss = {loss} optimizer = {optimizer}")
    ends = []
    for name in ("native", "tensorflow"):
        engine = find_backend(name).engine(plan, {}, cores=1)
        trained = [engine.train(it).loss_sums for it in engine.pack_for_training(train, np.arange(len(train)))]
        scored = engine.evaluate(engine.pack_for_scoring(validation, np.arange(len(validation))))
        ends.append([sum(trained), scored.loss_sums, *scored.predictions, *engine.variables().values()])
    for ours, theirs in zip(*ends, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
