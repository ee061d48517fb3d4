"""From the same weights and batch order, each engine and a hand-written `model.fit` end alike."""

import keras
import numpy as np
import pytest
from keras import constraints, layers, losses, metrics, optimizers, regularizers
from keras.optimizers import schedules
from support import compiled, parquet

from mlpspec import MlpError
from mlpspec.backends import find_backend
from mlpspec.backends.native.backend import NOT_LOWERED
from mlpspec.common.progress import Progress
from mlpspec.language import catalogue
from mlpspec.training.epochs import Training
from mlpspec.training.slicing import epoch_random

each_engine = pytest.mark.parametrize("backend", ["native", "tensorflow"])
ROWS, HELD_OUT, BATCH, EPOCHS = 75, 20, 16, 2
random = np.random.default_rng(0)
X = random.normal(size=(ROWS + HELD_OUT, 5)).astype("float32")
KIND = X[:, :3].argmax(axis=1)
ONE_HOT = np.eye(3, dtype="float32")[KIND]
FLAG = (X[:, :1] + X[:, 3:4] > 0.5).astype("float32")
AMOUNT = np.exp(X[:, :1] / 2) + 1
PAIR = np.column_stack([X[:, 0] + X[:, 1], X[:, 2]])
WEIGHT = random.uniform(0.2, 2, len(X)).astype("float32")
CITY = np.arange(len(X)) % 4
WORDS = [f"w{number:03}" for number in range(700)]
TEXT = [" ".join(random.choice(WORDS, random.integers(0, 60))) for _ in X]


def fused(model, train, backend="native", epochs=EPOCHS, batch=BATCH):
    """The untrained engine, its training, and the encoded rows."""
    columns = {"x": X, "kind": KIND, "flag": FLAG[:, 0], "amount": AMOUNT[:, 0], "pair": PAIR, "weight": WEIGHT}
    data = parquet(**columns, city=CITY, text=TEXT)
    settings = f"batch_size = {batch} epochs = {epochs} {train}"
    result = compiled(f"data {{ validation = last({HELD_OUT}) }} model {{ {model} }} train {{ {settings} }}", data)
    plan, dataset = result.checked_plan(), result.dataset
    engine = find_backend(backend).engine(plan, dataset.fitted.targets, cores=2)
    # With two steps to a call, an epoch has several slices, and the last has a short batch.
    engine.training_rows = 2 * batch
    parts = [dataset.fitted.encode(plan, dataset.parts[part]) for part in ("train", "validation")]
    return engine, Training(engine, *parts, Progress()), dataset


def weights_of(engine, order=None):
    weights = engine.weights()
    return [weights[name] for name in order or weights]


def assert_parity(engine, training, oracle, x, y, names=None, sample_weight=None, order=None, **fit):
    def rows(data, chosen):
        return keras.tree.map_structure(lambda array: None if array is None else array[chosen], data)

    oracle.set_weights(weights_of(engine, order))
    oracle.optimizer.build(oracle.trainable_weights)
    before = weights_of(engine, order)
    training.run()
    held_out = rows((x, y) if sample_weight is None else (x, y, sample_weight), slice(ROWS, None))
    for epoch, record in enumerate(training.state.history, 1):
        inputs, targets, weights = rows((x, y, sample_weight), epoch_random(engine.plan, epoch).permutation(ROWS))
        history = oracle.fit(
            inputs,
            targets,
            engine.plan.effective_batch_size,
            shuffle=False,
            verbose=0,
            sample_weight=weights,
            validation_data=held_out,
            **fit,
        ).history
        for theirs, (value,) in history.items():
            ours = (names or {}).get(theirs.removeprefix("val_"), theirs.removeprefix("val_"))
            if ours is None:
                continue
            assert record[("val_" if theirs.startswith("val_") else "") + ours] == pytest.approx(
                float(value), rel=1e-4, abs=1e-5
            )
    assert any(not np.array_equal(old, new) for old, new in zip(before, weights_of(engine, order), strict=True))
    for ours, theirs in zip(weights_of(engine, order), oracle.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-6)


def take_seeds(engine, random_layers):
    seeds = [it for name, it in engine.variables().items() if name.endswith("seed_generator_state")]
    for layer, seed in zip(random_layers, seeds, strict=True):
        layer.seed_generator.state.assign(seed)


def sequential(*stack, width=5):
    return keras.Sequential([keras.Input((width,)), *stack])


CLASSIFIER = "input x  output kind = x -> dense(4, tanh) -> dense(3, softmax)"
OPTIMIZERS = {
    "sgd(0.1, momentum = 0.9, nesterov = true)": lambda: optimizers.SGD(0.1, 0.9, True),
    "adam(0.01, amsgrad = true, clipnorm = 0.1)": lambda: optimizers.Adam(0.01, amsgrad=True, clipnorm=0.1),
    "adamw(0.01, weight_decay = 0.1)": lambda: optimizers.AdamW(0.01, 0.1),
    "rmsprop(momentum = 0.5, centered = true, clipvalue = 0.05)": lambda: optimizers.RMSprop(
        momentum=0.5, centered=True, clipvalue=0.05
    ),
    "nadam(global_clipnorm = 0.1)": lambda: optimizers.Nadam(global_clipnorm=0.1),
    "adamax(gradient_accumulation_steps = 2)": lambda: optimizers.Adamax(gradient_accumulation_steps=2),
    "adagrad(0.1)": lambda: optimizers.Adagrad(0.1),
    "adadelta(1)": lambda: optimizers.Adadelta(1.0),
    "adafactor": optimizers.Adafactor,
    "ftrl(0.1)": lambda: optimizers.Ftrl(0.1),
    "lamb": optimizers.Lamb,
    "lion": optimizers.Lion,
    "muon": lambda: optimizers.Muon(exclude_layers=["last"]),
    "schedule_free_adamw": optimizers.ScheduleFreeAdamW,
    "sgd(cosine_decay(0.1))": lambda: optimizers.SGD(schedules.CosineDecay(0.1, 10)),
    "sgd(cosine_decay(0, warmup_target = 0.1, warmup_steps = 3))": lambda: optimizers.SGD(
        schedules.CosineDecay(0.0, 7, warmup_target=0.1, warmup_steps=3)
    ),
    "sgd(cosine_decay_restarts(0.1, 3))": lambda: optimizers.SGD(schedules.CosineDecayRestarts(0.1, 3)),
    "sgd(exponential_decay(0.1, decay_rate = 0.1))": lambda: optimizers.SGD(schedules.ExponentialDecay(0.1, 10, 0.1)),
    "sgd(inverse_time_decay(0.1, 2, 0.5, true))": lambda: optimizers.SGD(schedules.InverseTimeDecay(0.1, 2, 0.5, True)),
    "sgd(polynomial_decay(1, power = 2))": lambda: optimizers.SGD(schedules.PolynomialDecay(1.0, 10, power=2.0)),
    "sgd(piecewise_constant_decay([2, 6], [1, 0.1, 0]))": lambda: optimizers.SGD(
        schedules.PiecewiseConstantDecay([2, 6], [1.0, 0.1, 0.0])
    ),
}


@pytest.mark.parametrize("written", OPTIMIZERS)
def test_optimizers_and_schedules(written):
    engine, training, _ = fused(CLASSIFIER, f"optimizer = {written}")
    oracle = sequential(layers.Dense(4, "tanh"), layers.Dense(3, "softmax", name="last"))
    oracle.compile(OPTIMIZERS[written](), "categorical_crossentropy", metrics=["accuracy"])
    assert_parity(engine, training, oracle, X, ONE_HOT)


SPARSE_OPTIMIZERS = {
    # Keras's centred RMSprop takes the root of a negative number when a batch repeats a category.
    **{written: make for written, make in OPTIMIZERS.items() if not written.startswith(("rmsprop", "sgd("))},
    "sgd(0.1, clipnorm = 0.05)": lambda: optimizers.SGD(0.1, clipnorm=0.05),
    "sgd(0.1, momentum = 0.9)": lambda: optimizers.SGD(0.1, 0.9),
    "rmsprop(momentum = 0.5, clipvalue = 0.05)": lambda: optimizers.RMSprop(momentum=0.5, clipvalue=0.05),
}


@pytest.mark.parametrize("written", SPARSE_OPTIMIZERS)
def test_optimizers_on_an_embedding(written):
    """Its gradient has a row for each use, and Keras's optimizers treat that unlike the sum of those rows."""
    model = "input city = city -> ordinal  output kind = city -> embedding(3) -> dense(3, softmax)"
    engine, training, _ = fused(model, f"optimizer = {written}", epochs=1)
    oracle = sequential(layers.Embedding(5, 3), layers.Flatten(), layers.Dense(3, "softmax", name="last"), width=1)
    oracle.compile(SPARSE_OPTIMIZERS[written](), "categorical_crossentropy")
    assert_parity(engine, training, oracle, CITY[:, None] + 1.0, ONE_HOT)


ACTIVATIONS = {
    **{it.name: (it.name, ()) for it in catalogue.entries("activation").values() if it.name not in NOT_LOWERED},
    "threshold": ("threshold", (0.5, 0.1)),
    "bent relu": ("relu", (0.1, 2.0, 0.2)),
    "elu(0.5)": ("elu", (0.5,)),
    "celu(2)": ("celu", (2.0,)),
}


@pytest.mark.parametrize("third", range(3))
def test_activations(third):
    """Side by side, each after a layer of its own. The weights are large enough to reach every bend."""
    chosen = list(ACTIVATIONS.values())[third::3]
    start = "x -> dense(4, kernel_initializer = random_normal(stddev = 1))"
    chains = [f"{start} -> {name}({', '.join(map(str, arguments))})" for name, arguments in chosen]
    model = f"input x  output flag = concat({', '.join(chains)}) -> tanh -> dense(1, sigmoid)"
    engine, training, _ = fused(model, "optimizer = sgd(0.1) metrics = [accuracy]")
    x = keras.Input((5,))
    names = [it.keras_name for it in engine.plan.model.layers if it.layer.name == "dense"]
    branches = [
        layers.Lambda(lambda it, name=name, more=arguments: getattr(keras.activations, name)(it, *more))(
            layers.Dense(4, name=layer)(x)
        )
        for layer, (name, arguments) in zip(names, chosen, strict=False)
    ]
    joined = layers.Activation("tanh")(layers.Concatenate()(branches))
    oracle = keras.Model(x, layers.Dense(1, "sigmoid", name=names[-1])(joined))
    oracle.compile(optimizers.SGD(0.1), "binary_crossentropy")
    assert_parity(engine, training, oracle, X, FLAG, order=[it.path for it in oracle.weights])


def test_sparsemax_is_the_one_entry_that_takes_the_tensorflow_loop():
    assert set(NOT_LOWERED) == {"sparsemax"}
    model = "input x  output kind = x -> dense(4, sparsemax) -> dense(3, softmax)"
    with pytest.raises(MlpError, match="the operation TopKV2 has no native form"):
        fused(model, "")[1].run()
    engine, training, _ = fused(model, "optimizer = sgd(0.1)", "tensorflow")
    oracle = sequential(layers.Dense(4, "sparsemax"), layers.Dense(3, "softmax"))
    oracle.compile(optimizers.SGD(0.1), "categorical_crossentropy")
    assert_parity(engine, training, oracle, X, ONE_HOT)


@pytest.mark.parametrize(
    "optimizer", ["adafactor", "nadam(use_ema = true)", "muon", "schedule_free_adamw", "sgd(global_clipnorm = 0.1)"]
)
def test_members_keep_the_optimizers_variables_apart(optimizer):
    """These keep theirs in ways of their own, or tie the members together. The TensorFlow loop has one optimizer."""
    ends = []
    for backend in ("native", "tensorflow"):
        engine, training, _ = fused(CLASSIFIER, f"members = 3 optimizer = {optimizer}", backend, epochs=1)
        training.run()
        ends.append(engine.variables())
    assert list(ends[0]) == list(ends[1])
    for name, ours in ends[0].items():
        np.testing.assert_allclose(ours, ends[1][name], rtol=1e-4, atol=2e-6, err_msg=name)


LOSSES = {
    "categorical_crossentropy(true, 0.1)": ("kind", 3, None, ONE_HOT, losses.CategoricalCrossentropy(True, 0.1)),
    "sparse_categorical_crossentropy": ("kind", 3, "softmax", KIND, "sparse_categorical_crossentropy"),
    "categorical_focal_crossentropy": ("kind", 3, "softmax", ONE_HOT, losses.CategoricalFocalCrossentropy()),
    "sparse_categorical_focal_crossentropy": ("kind", 3, "softmax", KIND, losses.SparseCategoricalFocalCrossentropy()),
    "categorical_generalized_cross_entropy": ("kind", 3, "softmax", KIND, losses.CategoricalGeneralizedCrossEntropy()),
    "kl_divergence": ("kind", 3, "softmax", ONE_HOT, "kl_divergence"),
    "categorical_hinge": ("kind", 3, None, ONE_HOT, "categorical_hinge"),
    "binary_crossentropy": ("flag", 1, "sigmoid", FLAG, "binary_crossentropy"),
    "binary_focal_crossentropy(true)": ("flag", 1, "sigmoid", FLAG, losses.BinaryFocalCrossentropy(True)),
    "hinge": ("flag", 1, None, 2 * FLAG - 1, "hinge"),
    "squared_hinge": ("flag", 1, "tanh", 2 * FLAG - 1, "squared_hinge"),
    "mean_squared_error": ("amount", 1, None, (AMOUNT - AMOUNT[:ROWS].mean()) / AMOUNT[:ROWS].std(), "mse"),
    "mean_absolute_error": ("amount(scale_target = false)", 1, None, AMOUNT, "mae"),
    "huber(0.5)": ("pair(scale_target = false)", 2, None, PAIR, losses.Huber(0.5)),
    "log_cosh": ("amount", 1, "softplus", AMOUNT, "log_cosh"),
    "mean_absolute_percentage_error": ("amount", 1, None, AMOUNT, "mape"),
    "mean_squared_logarithmic_error": ("amount", 1, "softplus", AMOUNT, "msle"),
    "poisson": ("amount", 1, "exponential", AMOUNT, "poisson"),
    "cosine_similarity": ("pair", 2, None, PAIR, "cosine_similarity"),
}


@pytest.mark.parametrize("written", LOSSES)
def test_losses(written):
    output, units, activation, y, loss = LOSSES[written]
    model = f"input x  output {output} = x -> dense({units}, {activation or 'none'})"
    engine, training, _ = fused(model, f"loss = {written} optimizer = sgd")
    oracle = sequential(layers.Dense(units, activation))
    oracle.compile("sgd", loss)
    assert_parity(engine, training, oracle, X, y)


def test_the_cases_cover_the_catalogue():
    for kind, cases in (("optimizer", OPTIMIZERS), ("schedule", OPTIMIZERS), ("loss", LOSSES)):
        named = {word for written in cases for word in written.replace("(", " ").split()}
        assert {entry.name for entry in catalogue.entries(kind).values()} <= named


def test_decay_is_that_of_keras_2():
    """By hand: each step is rate / (1 + decay × step) times the gradient."""
    model = "input x  output amount(scale_target = false) = x -> dense(1, use_bias = false)"
    engine, training, _ = fused(model, "optimizer = sgd(0.1, decay = 0.5) shuffle = false", epochs=1)
    (kernel,) = weights_of(engine)
    for step, start in enumerate(range(0, ROWS, BATCH)):
        x, y = X[:ROWS][start : start + BATCH], AMOUNT[:ROWS][start : start + BATCH]
        kernel = kernel - 0.1 / (1 + 0.5 * step) * 2 * x.T @ (x @ kernel - y) / len(x)
    training.run()
    np.testing.assert_allclose(weights_of(engine)[0], kernel, rtol=1e-4, atol=1e-6)


def test_the_moving_average_is_applied_at_the_end():
    engine, training, _ = fused(CLASSIFIER, "optimizer = adam(0.05, use_ema = true, ema_momentum = 0.8)", epochs=1)
    oracle = sequential(layers.Dense(4, "tanh"), layers.Dense(3, "softmax"))
    oracle.compile(optimizers.Adam(0.05, use_ema=True, ema_momentum=0.8), "categorical_crossentropy")
    assert_parity(engine, training, oracle, X, ONE_HOT)


def test_early_stopping_validates_and_keeps_the_moving_average():
    """The average is worked out by hand, from the steps of plain Keras."""
    optimizer = "optimizer = sgd(0.5, use_ema = true, ema_momentum = 0.8)"
    engine, training, _ = fused(CLASSIFIER, f"{optimizer} patience = 1 shuffle = false")
    oracle = sequential(layers.Dense(4, "tanh"), layers.Dense(3, "softmax"))
    oracle.compile(optimizers.SGD(0.5), "categorical_crossentropy")
    oracle.set_weights(weights_of(engine))
    averages, average = [], None
    for _ in range(EPOCHS):
        for start in range(0, ROWS, BATCH):
            oracle.train_on_batch(X[:ROWS][start : start + BATCH], ONE_HOT[:ROWS][start : start + BATCH])
            weights = oracle.get_weights()
            average = [0.8 * old + 0.2 * new for old, new in zip(average or weights, weights, strict=True)]
        averages.append(average)
    training.run()
    for record, average in zip(training.state.history, averages, strict=True):
        oracle.set_weights(average)
        loss = -np.log(np.asarray(oracle(X[ROWS:]))[ONE_HOT[ROWS:] > 0]).mean()
        assert record["val_loss"] == pytest.approx(loss, rel=1e-4)
    for ours, theirs in zip(weights_of(engine), averages[training.state.best_epoch - 1], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-6)


STACKS = {
    "dense(4, kernel_regularizer = l1_l2(0.01, 0.02), bias_regularizer = l1) -> relu": lambda: [
        layers.Dense(4, "relu", kernel_regularizer=regularizers.L1L2(0.01, 0.02), bias_regularizer="l1")
    ],
    "dense(4, tanh, activity_regularizer = l2(0.1), kernel_regularizer = orthogonal_regularizer)": lambda: [
        layers.Dense(
            4,
            "tanh",
            activity_regularizer=regularizers.L2(0.1),
            kernel_regularizer=regularizers.OrthogonalRegularizer(),
        )
    ],
    "dense(4, elu, kernel_constraint = max_norm(0.5), bias_constraint = non_neg)": lambda: [
        layers.Dense(4, "elu", kernel_constraint=constraints.MaxNorm(0.5), bias_constraint="non_neg")
    ],
    "dense(4, kernel_constraint = unit_norm) -> prelu(alpha_constraint = min_max_norm(0.1, 0.2))": lambda: [
        layers.Dense(4, kernel_constraint="unit_norm"),
        layers.PReLU(alpha_constraint=constraints.MinMaxNorm(0.1, 0.2)),
    ],
    "dense(4) -> batch_norm(momentum = 0.5) -> leaky_relu(0.1)": lambda: [
        layers.Dense(4),
        layers.BatchNormalization(momentum=0.5),
        layers.LeakyReLU(0.1),
    ],
    "dense(4, gelu(true)) -> layer_norm": lambda: [
        layers.Dense(4, lambda x: keras.activations.gelu(x, True)),
        layers.LayerNormalization(),
    ],
    "scale(3, l1(0.01)) -> periodic(2, frequencies = 3)": lambda: [
        layers.EinsumDense("bf,f->bf", 5, kernel_regularizer=regularizers.L1(0.01)),
        layers.Rescaling(3.0),
        layers.EinsumDense("bf,fk->bfk", (5, 3), keras.ops.cos, "fk"),
        layers.EinsumDense("bfk,fkd->bfd", (5, 2), bias_axes="fd"),
        layers.Flatten(),
    ],
}


@each_engine
@pytest.mark.parametrize("written", STACKS)
def test_regularizers_constraints_and_norms(written, backend):
    engine, training, _ = fused(
        f"input x  output kind = x -> {written} -> dense(3, softmax)", "optimizer = sgd(0.1)", backend
    )
    oracle = sequential(*STACKS[written](), layers.Dense(3, "softmax"))
    oracle.compile(optimizers.SGD(0.1), "categorical_crossentropy", metrics=["accuracy"])
    assert_parity(engine, training, oracle, X, ONE_HOT)


@each_engine
@pytest.mark.parametrize("written", ["dropout", "gaussian_noise", "gaussian_dropout", "alpha_dropout"])
def test_random_layers_draw_what_fit_draws(written, backend):
    engine, training, _ = fused(
        f"input x  output kind = x -> dense(7, tanh) -> {written}(0.3) -> dense(3, softmax)", "", backend
    )
    noise = getattr(layers, written.title().replace("_", ""))(0.3)
    oracle = sequential(layers.Dense(7, "tanh"), noise, layers.Dense(3, "softmax"))
    oracle.compile("adam", "categorical_crossentropy")
    take_seeds(engine, [noise])
    assert_parity(engine, training, oracle, X, ONE_HOT)


def test_several_dropout_layers_beside_batch_norm_draw_what_fit_draws():
    chain = "dropout(0.2) -> dense(7) -> batch_norm -> dropout(0.5) -> dense(7, tanh) -> dropout(0.1) -> dropout(0)"
    engine, training, _ = fused(f"input x  output kind = x -> {chain} -> dense(3, softmax)", "optimizer = sgd")
    first, second, third = (layers.Dropout(rate) for rate in (0.2, 0.5, 0.1))
    oracle = sequential(
        first,
        layers.Dense(7),
        layers.BatchNormalization(),
        second,
        layers.Dense(7, "tanh"),
        third,
        layers.Dense(3, "softmax"),
    )
    oracle.compile("sgd", "categorical_crossentropy")
    take_seeds(engine, [first, second, third])
    assert_parity(engine, training, oracle, X, ONE_HOT)


@each_engine
def test_class_weights(backend):
    engine, training, _ = fused(CLASSIFIER, "class_weight = balanced", backend)
    oracle = sequential(layers.Dense(4, "tanh"), layers.Dense(3, "softmax"))
    oracle.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    balanced = dict(enumerate(ROWS / (3 * np.bincount(KIND[:ROWS]))))
    assert_parity(engine, training, oracle, X, ONE_HOT, class_weight=balanced)


def test_sample_weights():
    engine, training, _ = fused(
        "input x  output flag = x -> dense(1, sigmoid)",
        "sample_weight = weight metrics = [accuracy, auc(200), pr_auc(200)]",
    )
    oracle = sequential(layers.Dense(1, "sigmoid"))
    oracle.compile(
        "adam",
        "binary_crossentropy",
        metrics=["accuracy", metrics.AUC(name="auc"), metrics.AUC(curve="PR", name="pr_auc")],
    )
    assert_parity(engine, training, oracle, X, FLAG, sample_weight=WEIGHT)


@pytest.mark.parametrize(("batch", "backend"), [(5, "native"), (BATCH, "native"), (BATCH, "tensorflow")])
def test_several_inputs_and_outputs_with_merges_and_an_embedding(batch, backend):
    model = """
      input x
      input city = city -> ordinal
      stem = concat(x, city -> embedding(2)) -> dense(4, tanh)
      deep = stem -> residual(dense(4, tanh))
      output kind(weight = 0.3) = multiply(stem, deep) -> dense(3, softmax)
      output amount(loss = huber, scale_target = false) = average(stem, deep) -> dense(1)
    """
    engine, training, _ = fused(model, "metrics = [accuracy, mape]", backend, batch=batch)
    x, city = keras.Input((5,)), keras.Input((1,))
    stem = layers.Dense(4, "tanh")(layers.Concatenate()([x, layers.Flatten()(layers.Embedding(5, 2)(city))]))
    deep = layers.Add()([stem, layers.Dense(4, "tanh")(stem)])
    kind = layers.Dense(3, "softmax", name="kind")(layers.Multiply()([stem, deep]))
    oracle = keras.Model([x, city], [kind, layers.Dense(1, name="amount")(layers.Average()([stem, deep]))])
    oracle.compile("adam", ["categorical_crossentropy", "huber"], [0.3, 1], metrics=[["accuracy"], ["mape"]])
    names = {name.replace("/", "_"): name for name in ("kind/loss", "amount/loss", "kind/accuracy", "amount/mape")}
    if ROWS % batch:
        # In its figure for one output of several, Keras counts a short batch as a whole one. Ours is a mean of rows.
        names |= {"kind_loss": None, "amount_loss": None}
    assert_parity(engine, training, oracle, [X, CITY[:, None] + 1.0], [ONE_HOT, AMOUNT], names)


def multi_hot(dataset):
    slots = {word: slot for slot, word in enumerate(dataset.fitted.inputs["words"][0].lookup.vocabulary, 1)}
    x = np.zeros((len(TEXT), len(slots) + 1), "float32")
    for row, text in enumerate(TEXT):
        x[row, [slots.get(word, 0) for word in text.split()]] = 1
    return x


@pytest.mark.parametrize(
    "start", ["dense(4, relu)", "dense(4, relu, activity_regularizer = l1)", "layer_norm -> dense(4, relu)"]
)
@each_engine
def test_the_sparse_path(start, backend):
    model = f"input words = text -> multi_hot  output flag = words -> {start} -> dense(1, sigmoid)"
    engine, training, dataset = fused(model, "optimizer = sgd(0.1, 0.9)", backend)
    assert engine.plan.model.inputs[0].sparse
    x = multi_hot(dataset)
    first = [layers.LayerNormalization()] if "norm" in start else []
    hidden = layers.Dense(4, "relu", activity_regularizer="l1" if "l1" in start else None)
    oracle = sequential(*first, hidden, layers.Dense(1, "sigmoid"), width=x.shape[1])
    oracle.compile(optimizers.SGD(0.1, 0.9), "binary_crossentropy", metrics=["accuracy"])
    assert_parity(engine, training, oracle, x, FLAG)


@pytest.mark.parametrize("noise", ["dropout", "gaussian_noise"])
def test_the_sparse_path_before_a_random_layer(noise):
    model = f"input words = text -> multi_hot  output flag = words -> dense(4) -> {noise}(0.3) -> dense(1, sigmoid)"
    engine, training, dataset = fused(model, "optimizer = sgd(0.1, 0.9)")
    x, layer = multi_hot(dataset), getattr(layers, noise.title().replace("_", ""))(0.3)
    oracle = sequential(layers.Dense(4), layer, layers.Dense(1, "sigmoid"), width=x.shape[1])
    oracle.compile(optimizers.SGD(0.1, 0.9), "binary_crossentropy")
    take_seeds(engine, [layer])
    assert_parity(engine, training, oracle, x, FLAG)


@each_engine
def test_an_autoencoder(backend):
    engine, training, _ = fused("input x  output copy(target = x) = x -> dense(2, tanh) -> dense", "", backend)
    oracle = sequential(layers.Dense(2, "tanh"), layers.Dense(5))
    oracle.compile("adam", "mse", metrics=["mae"])
    assert_parity(engine, training, oracle, X, X)


@each_engine
def test_each_member_trains_as_it_would_alone_and_the_model_averages_them(backend):
    engine, training, _ = fused(
        "input x  output amount = x -> dense(4, tanh) -> dense(1)",
        "members = 2 optimizer = sgd shuffle = false",
        backend,
    )
    centre, spread = AMOUNT[:ROWS].mean(), AMOUNT[:ROWS].std()
    alone = []
    for member in ("member1__", "member2__"):
        oracle = sequential(layers.Dense(4, "tanh"), layers.Dense(1))
        oracle.set_weights([it for name, it in engine.weights().items() if name.startswith(member)])
        oracle.compile("sgd", "mse")
        oracle.fit(X[:ROWS], (AMOUNT[:ROWS] - centre) / spread, BATCH, EPOCHS, shuffle=False, verbose=0)
        alone.append(oracle(X).numpy() * spread + centre)
    training.run()
    engine.save("model.keras")
    np.testing.assert_allclose(keras.saving.load_model("model.keras")(X).numpy(), np.mean(alone, axis=0), rtol=1e-5)
    assert training.state.history[-1]["val_mae"] == pytest.approx(
        np.abs(np.mean(alone, axis=0) - AMOUNT)[ROWS:].mean(), rel=1e-4
    )
