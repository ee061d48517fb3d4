"""The summary that `mlp compile` prints."""

from typing import TYPE_CHECKING

from ...common.files import shown_path
from ...common.wording import byte_size, listing, plural, shorten
from ...language import catalogue
from ...plan import Construct, LayerPlan, MetricPlan, OutputPlan, Plan, Split
from ...plan.costs import FLOAT_BYTES, forward_flops, layer_terms, training_bytes
from ...plan.facts import FOLDED_SHARE_IN_ORDER
from ...plan.keras_calls import changed_arguments
from ...plan.layer_kinds import Term
from ...plan.origins import NamedSet
from ..constructs import spell_in_full, spell_layer, spell_value, tensor_names
from .inputs import describe_inputs
from .text import Line, Styled, heading, table

if TYPE_CHECKING:
    from ...data.dataset import Dataset


def summarize(plan: Plan, dataset: "Dataset | None", engine: str, reason: str, passes: list[str]) -> list[Line]:
    title = [Styled(f"{plan.name}: {plural(plan.model.parameters, 'parameter')}", "bold")]
    return [
        title,
        *_data(plan, dataset),
        *describe_inputs(plan, dataset),
        *_network(plan),
        *_outputs(plan, dataset),
        *_training(plan, f"{engine}, since {reason}", passes),
        *_defaults(plan),
    ]


def _data(plan: Plan, dataset: "Dataset | None") -> list[Line]:
    data = plan.data
    if data.source is None:
        return heading("Data", "none yet: set `source` in data { }, or pass --data")
    stratified = any(output.target_type == "category" for output in plan.model.outputs)
    rows = [["train", plural(data.rows["train"], "row"), "the weights and the encoders are fitted to these"]]
    for part, split in (("validation", data.validation), ("test", data.test)):
        count = plural(data.rows[part], "row") if data.rows.get(part) else "none" if split.kind != "file" else ""
        rows.append([part, count, _describe_split(part, split, plan, stratified) if count != "none" else ""])
    for reason, left_out in dataset.facts.left_out.items() if dataset else ():
        rows.append(["left out", plural(left_out, "row"), reason])
    if data.streamed:
        rows.append(
            ["streamed", "", "read a batch at a time: the encoders are fitted to a random sample of the training rows"]
        )
    note = " (from keras.datasets, loaded when it runs)" if isinstance(data.origin, NamedSet) else ""
    return heading("Data", shown_path(data.source) + note) + table(rows, right=[1])


def _describe_split(part: str, split: Split, plan: Plan, stratified: bool) -> str:
    if split.path or split.kind == "source":
        return shown_path(split.path) if split.path else f"the source's own {part} part"
    size = f"{100 * split.size:.4g}%" if split.size < 1 else f"{split.size:,.0f}"
    groups = f", keeping each `{shorten(plan.data.group)}` together" if plan.data.group else ""
    strata = ", stratified by class" if stratified else ""
    if split.kind == "random":
        return f"a random {size}{strata}{groups}"
    if split.kind == "folds" and plan.data.order:
        latest = f"the last {FOLDED_SHARE_IN_ORDER:.0%}, by `{shorten(plan.data.order)}`{groups}"
        return f"{latest}, in {size} folds. Each member validates on one, and trains on the rows before it"
    if split.kind == "folds":
        return f"the same rows, in {size} folds{strata}{groups}. Each member validates on one, and trains on the others"
    return f"the {split.kind} {size}{f', by `{shorten(plan.data.order)}`' if plan.data.order else ''}{groups}"


def _network(plan: Plan) -> list[Line]:
    model, members, terms = plan.model, plan.train.members, layer_terms(plan)
    shown = tensor_names(model)
    rows = [["", declared.name, "input", "", _shape(declared.width), ""] for declared in model.inputs]
    for layer in model.layers:
        sources = ", ".join(shown[name] for name in layer.inputs)
        rows.append(
            [
                str(layer.line),
                shown[layer.keras_name],
                spell_layer(layer.layer),
                sources,
                _shape(layer.width),
                _arithmetic(layer, terms[layer.keras_name]),
            ]
        )
    counts = [f"{layer.parameters:,}" for layer in model.layers if layer.parameters]
    total = " + ".join(counts) if len(counts) <= 10 else f"{model.parameters // members:,}"
    total = f"{members} members × ({total})" if members > 1 else total
    total = f"{total} = {model.parameters:,}" if total != f"{model.parameters:,}" else total
    frozen = model.parameters - model.trainable_parameters
    totals = [
        ["parameters", total + (f", of which {frozen:,} are measured, not trained" if frozen else "")],
        ["arithmetic", f"{forward_flops(plan):,} FLOPs to predict a row, and about three times that to train on it"],
        [
            "memory",
            f"{byte_size(FLOAT_BYTES * model.parameters)} of weights; {byte_size(training_bytes(plan))} in "
            "training, with gradients, the optimizer's state and a batch",
        ],
    ]
    note = "a dense layer has inputs×units weights, and a bias for each unit"
    return [
        *heading("Network", note),
        *table(rows, ["line", "tensor", "layer", "from", "shape", "parameters"], right=[0, 5]),
        [],
        *table(totals),
    ]


def _shape(width: int) -> str:
    return f"(batch, {width})"


def _arithmetic(layer: LayerPlan, terms: list[Term]) -> str:
    sums = " + ".join("×".join(map(str, term.shape)) for term in terms)
    return "0" if not terms else sums if sums.isdigit() else f"{sums} = {layer.parameters:,}"


def _outputs(plan: Plan, dataset: "Dataset | None") -> list[Line]:
    lines = []
    for output in plan.model.outputs:
        metrics = [_metric(named) for named in output.metrics]
        rows = [
            ["predicts", describe_task(output)],
            ["loss", spell_in_full(output.loss)],
            ["metrics", ", ".join(metrics) or "none"],
        ]
        readings = (it for name in output.columns for it in dataset.fitted.readings[name]) if dataset else ()
        if any(said := dict.fromkeys(it.describe() for it in readings if it.kind == output.target_type != "vector")):
            rows.insert(1, ["read as", listing(filter(None, said), 3)])
        if output.scale_target:
            steps = "log1p, then standardized" if output.scale_target == "log1p" else "standardized"
            rows.append(["scale_target", f"{steps} for the loss; metrics and predictions are in the data's units"])
        if output.class_weights:
            pairs = zip(output.classes, output.class_weights, strict=True)
            rows.append(["class_weight", listing(f"{shorten(label)}: {weight:.3g}" for label, weight in pairs)])
        if len(plan.model.outputs) > 1 or output.weight != 1:
            rows.append(["weight", f"{output.weight:g} in the total loss"])
        lines += heading("Output", shorten(output.name)) + table(rows)
    return lines


def _metric(named: MetricPlan) -> str:
    exact = spell_in_full(named.metric)
    return exact if named.name == named.metric.name else f"{named.name} ({exact})"


def describe_task(output: OutputPlan) -> str:
    names = output.tags or output.columns
    columns = f": {listing(map(shorten, names))}" if len(names) > 1 else ""
    if output.reconstructs:
        return f"input `{output.reconstructs}` itself, as encoded: an autoencoder"
    if output.task == "numbers":
        return "a number" if output.width == 1 else f"{output.width:,} numbers{columns}"
    if output.task == "classes":
        return f"one of {output.width:,} classes, in this order: {listing(map(shorten, output.classes), 30)}"
    if output.width > 1:
        return f"yes or no for each of {output.width:,} labels{columns}"
    no, yes = (f" (`{shorten(label)}`)" for label in output.classes) if output.classes else ("", "")
    return f"yes{yes} or no{no}, with threshold {output.threshold:g}"


def _training(plan: Plan, engine: str, passes: list[str]) -> list[Line]:
    train, steps = plan.train, plan.steps_per_epoch
    last = plan.data.epoch_rows % train.batch_size
    batches = (
        f" rows, so {plural(steps, 'step')} in an epoch" + (f", the last of {plural(last, 'row')}" if last else "")
        if steps
        else " rows"
    )
    stopping = (
        f"stops after {plural(train.patience, 'epoch')} with no better {train.monitor}, and keeps the best epoch"
        + (", for each member" if plan.data.bagged else "")
        if train.patience is not None
        else "none: every epoch runs, and the last one's weights are kept"
    )
    rows = [
        ["optimizer", spell_in_full(_without_unset(train.optimizer))],
        ["batch_size", f"{train.batch_size:,}{batches}"],
        ["epochs", f"{train.epochs:,}" + (f", so {plural(steps * train.epochs, 'step')} in all" if steps else "")],
        ["patience", stopping],
        ["shuffle", "true: before each epoch" if train.shuffle else "false"],
        ["seed", str(train.seed)],
        *([["sample_weight", shorten(train.sample_weight)]] if train.sample_weight else []),
        *(
            [["members", f"{train.members} copies train side by side, and their predictions are averaged"]]
            if train.members > 1
            else []
        ),
        ["engine", engine],
        *([["passes", "; ".join(passes)]] if passes else []),
    ]
    return heading("Training") + table(rows)


def _without_unset(optimizer: Construct) -> Construct:
    """Those are listed under the defaults."""
    arguments = {name: value for name, value in optimizer.arguments.items() if name not in _unset(optimizer)}
    return Construct(optimizer.name, arguments)


def _unset(optimizer: Construct) -> list[str]:
    entry = catalogue.entry("optimizer", optimizer.name)
    return [
        name
        for name in entry.parameters
        if name not in entry.schema["properties"] and name not in changed_arguments(entry, optimizer)
    ]


def _defaults(plan: Plan) -> list[Line]:
    used = [
        (catalogue.entry("encoder", it.name), it)
        for declared in plan.model.inputs
        for feature in declared.features
        for it in feature.encoders
    ]
    used += [(catalogue.layer_entry(layer.layer.name), layer.layer) for layer in plan.model.layers]
    defaults: dict[str, dict[str, str]] = {}
    for entry, construct in used:
        changed = changed_arguments(entry, construct)
        defaults.setdefault(entry.name, {}).update(
            {name: spell_value(value) for name, value in construct.arguments.items() if name not in changed}
        )
    optimizer = plan.train.optimizer
    defaults[optimizer.name] = {name: spell_value(optimizer[name]) for name in _unset(optimizer)}
    rows = [
        [name, ", ".join(f"{key} = {value}" for key, value in values.items())]
        for name, values in defaults.items()
        if values
    ]
    return heading("Defaults", "what applies where nothing is written above") + table(rows)
