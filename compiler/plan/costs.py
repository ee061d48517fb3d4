"""What a model costs: parameters, arithmetic and memory."""

from collections.abc import Mapping

from .facts import ColumnFacts, is_image
from .layer_kinds import Term, kind_of, parameter_terms
from .types import Construct, Feature, InputPlan, LayerPlan, Plan

FLOAT_BYTES = 4
SPARSE_ROW_BYTES = 1_200
_MOST_WORDS_PER_ROW = 250


def layer_terms(plan: Plan) -> dict[str, list[Term]]:
    widths = plan.model.widths
    index_counts = {declared.keras_name: declared.index_count for declared in plan.model.inputs}
    return {
        layer.keras_name: parameter_terms(layer.layer, widths[layer.inputs[0]], index_counts.get(layer.inputs[0]))
        for layer in plan.model.layers
    }


def forward_flops(plan: Plan) -> int:
    """Multiplications and additions in the dense and periodic layers, for one row."""
    terms = [term for terms in layer_terms(plan).values() for term in terms]
    return 2 * plan.train.members * sum(term.size for term in terms if term.role in ("weights", "frequencies"))


def cosine_count(layer: LayerPlan) -> int:
    """How many a layer takes for one row. They are held in memory, and may far outnumber its results."""
    if not kind_of(layer.layer.name).expands:
        return 0
    return layer.width // layer.layer.integer("output_dim") * layer.layer.integer("frequencies")


def widest_layer(plan: Plan) -> int:
    """The most values for one row in any tensor that a layer makes."""
    return max(max(it.width, cosine_count(it)) for it in plan.model.layers)


def optimizer_slots(optimizer: Construct) -> int:
    """How many values the optimizer keeps for each weight, at most."""
    flags = ("momentum", "centered", "amsgrad", "use_ema", "gradient_accumulation_steps")
    own = {"sgd": 0, "rmsprop": 1, "adagrad": 1, "lion": 1, "adafactor": 1, "muon": 1}.get(optimizer.name, 2)
    return own + sum(bool(optimizer.arguments.get(flag)) for flag in flags)


def input_row_bytes(declared: InputPlan) -> int:
    """One row of an input, as the model is fed it."""
    if declared.sparse:
        return SPARSE_ROW_BYTES * max(map(_terms_per_word, declared.features))
    return FLOAT_BYTES * declared.width


def feature_row_bytes(feature: Feature, width: int) -> int:
    """One row of a feature, before there is a plan. A text stores only the words that it has."""
    terms = _MOST_WORDS_PER_ROW * _terms_per_word(feature)
    return FLOAT_BYTES * (min(width, terms) if feature.type == "text" else width)


def letter_sizes(encoder: Construct) -> range:
    """The lengths of a text encoder's letter groups."""
    ends = encoder.listed("letters", int)
    return range(min(ends), max(ends) + 1) if ends else range(0)


def _terms_per_word(feature: Feature) -> int:
    """A word has several letter groups of each length, but they are used on shorter texts, which evens that out."""
    if feature.type != "text":
        return 1
    return feature.encoders[0].integer("ngrams") + len(letter_sizes(feature.encoders[0]))


def encoded_row_bytes(declared: InputPlan, columns: Mapping[str, ColumnFacts]) -> int:
    """One row of an input in memory, where an image stays in bytes."""
    read = [columns[name] for feature in declared.features for name in feature.columns]
    as_read = not declared.sparse and len(declared.features) == 1 and sum(it.width for it in read) == declared.width
    return declared.width if as_read and is_image(read) else input_row_bytes(declared)


def shard_row_bytes(plan: Plan) -> int:
    inputs = sum(map(input_row_bytes, plan.model.inputs))
    return inputs + 12 + sum(8 * (1 if it.labels and it.task == "classes" else it.width) for it in plan.model.outputs)


def folder_bytes(plan: Plan) -> int:
    """Two checkpoints while one replaces the other, both model files, and the predictions."""
    state = 1 + optimizer_slots(plan.train.optimizer)
    held_out = sum(rows for part, rows in plan.data.rows.items() if part != "train")
    shards = sum(plan.data.rows.values()) * shard_row_bytes(plan) if plan.data.streamed else 0
    cells = held_out * sum(2 + (1 if it.reconstructs else it.width) for it in plan.model.outputs)
    return FLOAT_BYTES * plan.model.parameters * (3 * state + 2) + 12 * cells + shards + 200_000


def training_bytes(plan: Plan) -> int:
    """Weights, gradients, the optimizer's state, and one batch's activations with their gradients."""
    model, train = plan.model, plan.train
    state = model.parameters + model.trainable_parameters * (1 + optimizer_slots(train.optimizer))
    rows = plan.effective_batch_size
    read = sum(declared.width for declared in model.inputs if not declared.sparse)
    made = sum(it.width + 2 * cosine_count(it) for it in model.layers)
    return FLOAT_BYTES * (state + rows * (read + 2 * train.members * made))
