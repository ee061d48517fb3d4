"""JAX by hand: one jitted `lax.scan` over the epoch, with Optax. As such programs do, it drops a short last batch."""

import jax
import jax.numpy as jnp
import job
import numpy as np
import optax

ACTIVATIONS = {
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "silu": jax.nn.silu,
    "elu": jax.nn.elu,
}


def start(layer, key):
    name, width, size = layer["layer"]["name"], job.WIDTHS[layer["inputs"][0]], layer["width"]
    if name == "dense":
        return jax.nn.initializers.glorot_uniform()(key, (width, size)), jnp.zeros(size)
    if name == "embedding":
        return jax.random.uniform(key, (layer["parameters"] * width // size, size // width), minval=-0.05, maxval=0.05)
    return (jnp.ones(size), jnp.zeros(size)) if name.endswith("norm") else None


def forward(weights, inputs, key=None):
    """With no key it predicts. Batch norm then uses the whole part's statistics, in place of moving ones."""
    tensors = {it["keras_name"]: values for it, values in zip(job.INPUTS, inputs, strict=True)}
    for index, (layer, own) in enumerate(zip(job.LAYERS, weights, strict=True)):
        name, arguments = layer["layer"]["name"], layer["layer"]["arguments"]
        x, *others = (tensors[source] for source in layer["inputs"])
        if name == "dense":
            x = (jnp.einsum("bn,bnu->bu", x[0], own[0][x[1]]) if isinstance(x, tuple) else x @ own[0]) + own[1]
            name = (arguments["activation"] or {}).get("name")
        elif name == "embedding":
            x = own[x.astype(int)].reshape(len(x), -1)
        elif name.endswith("norm"):
            x = jax.nn.standardize(x, 0 if name == "batch_norm" else 1, epsilon=1e-3) * own[0] + own[1]
        elif name == "dropout" and key is not None:
            keep = 1 - arguments["rate"]
            x = jnp.where(jax.random.bernoulli(jax.random.fold_in(key, index), keep, x.shape), x / keep, 0)
        elif others:
            x = jnp.concatenate([x, *others], 1) if name == "concat" else sum(others, x)
        tensors[layer["keras_name"]] = ACTIVATIONS[name](x) if name in ACTIVATIONS else x
    return [tensors[output["layer"]] for output in job.OUTPUTS]


def loss_of(weights, inputs, targets, key):
    losses = {
        "categorical_crossentropy": optax.softmax_cross_entropy_with_integer_labels,
        "binary_crossentropy": optax.sigmoid_binary_cross_entropy,
        "mean_squared_error": optax.squared_error,
        "huber": optax.huber_loss,
    }
    scored = zip(job.OUTPUTS, forward(weights, inputs, key), targets, strict=True)
    return sum(it["weight"] * losses[it["loss"]["name"]](predicted, truth).mean() for it, predicted, truth in scored)


@jax.jit
def train(state, rows, order, key):
    def step(state, batch):
        weights, moments = state
        loss, gradients = jax.value_and_grad(loss_of)(weights, *jax.tree.map(lambda it: it[batch[0]], rows), batch[1])
        updates, moments = optimizer.update(gradients, moments, weights)
        return (optax.apply_updates(weights, updates), moments), loss

    return jax.lax.scan(step, state, (order, jax.random.split(key, len(order))))


def unpacked(values, columns, starts, width):
    """Dense rows where they fit, and otherwise each row's entries, padded to the longest."""
    rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    places = columns if width <= 10_000 else np.arange(len(rows)) - starts[rows]
    padded = np.zeros((len(starts) - 1, width if width <= 10_000 else places.max() + 1), "float32")
    padded[rows, places] = values
    if width <= 10_000:
        return padded
    words = np.zeros(padded.shape, "int32")
    words[rows, places] = columns
    return padded, words


def arrays(part):
    inputs, targets = job.load(part)
    inputs = [
        unpacked(*it, declared["width"]) if declared["sparse"] else it
        for declared, it in zip(job.INPUTS, inputs, strict=True)
    ]
    return jax.tree.map(jnp.asarray, (inputs, targets))


def epoch():
    global state
    rows = len(data["train"][1][0])
    order = random.permutation(rows)[: rows - rows % job.BATCH].reshape(-1, job.BATCH)
    state, _ = jax.block_until_ready(train(state, data["train"], order, jax.random.key(random.integers(1 << 30))))
    if "validation" in data:
        score()


def score():
    inputs, targets = data[job.PARTS[-1]]
    return job.quality(predict(state[0], inputs)[0], targets[0])


random, predict, data = np.random.default_rng(0), jax.jit(forward), {part: arrays(part) for part in job.PARTS}
rate = optax.cosine_decay_schedule(job.RATE, job.STEPS * job.EPOCHS) if job.SCHEDULED else job.RATE
optimizer = {
    "sgd": lambda: optax.sgd(rate, job.SETTINGS["momentum"] or None),
    "adam": lambda: optax.adam(rate),
    "adamw": lambda: optax.adamw(rate, weight_decay=job.SETTINGS["weight_decay"]),
    "rmsprop": lambda: optax.rmsprop(rate),
}[job.OPTIMIZER["name"]]()
initial = [start(layer, jax.random.key(index)) for index, layer in enumerate(job.LAYERS)]
state = initial, optimizer.init(initial)
job.timed("JAX by hand", epoch, score)
