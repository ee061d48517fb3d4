"""A plan as a short, plain Keras program. Users' text enters it only through `repr`, or printable in a comment."""

import builtins
import keyword
import math
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from ...common.wording import listing, shorten
from ...data.matrices import Bytes, OneHot, Sparse
from ...data.targets import TargetScale
from ...language import catalogue
from ...plan import MetricPlan, OutputPlan, Plan
from ...plan.keras_calls import KerasCall, keras_call, layer_calls, optimizer_call
from ...runs.scoring.readout import cut
from ...runs.scoring.scores import score_name
from ...views.constructs import spell_encoders
from ...views.terminal.summary import describe_task
from .arrays import StoredArrays

_RESERVED = {*keyword.kwlist, *dir(builtins), "keras", "layers", "np", "data", "part", "model", "Path"}
_WIDTH = 100
_NEARLY_EXACT_THRESHOLDS = 10_000
"""Keras has no exact curves, and its 200 thresholds miss a rare class altogether."""


def keras_script(plan: Plan, scales: Mapping[str, TargetScale], stored: StoredArrays | None) -> str:
    imports = ["from pathlib import Path", "", "import keras", "import numpy as np"] if stored else ["import keras"]
    head = [
        *_comment(f"{plan.name}, as a plain Keras program."),
        "",
        *imports,
        "from keras import layers",
        "",
        f"keras.utils.set_random_seed({plan.train.seed})",
    ]
    if stored is None:
        fit = f"# model.fit(x, y, batch_size={plan.train.batch_size}, epochs={plan.train.epochs})"
        sections = [
            head,
            [*_build(plan)],
            ["model = build()", "model.summary()", "# With rows in x and their targets in y:", fit],
        ]
    else:
        head += [f"data = np.load(Path(__file__).with_name({stored.file!r}))"]
        sections = [head, [*_load(plan, scales, stored)], [*_build(plan)], [*_fit(plan, scales, stored)]]
    return "\n\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _comment(text: str, indent: str = "") -> list[str]:
    return [f"{indent}# {line}" for line in textwrap.wrap(shorten(text, 600), _WIDTH - len(indent) - 2)]


def _variable(name: str) -> str:
    return f"{name}_" if name in _RESERVED else name


def _python(value: Any) -> str:
    if not isinstance(value, KerasCall):
        return repr(value)
    path = value.path if value.path.startswith("layers.") else f"keras.{value.path}"
    first = {"layers.Dense": "units", "layers.Activation": "activation", "layers.Dropout": "rate"}.get(value.path)
    arguments = (_python(it) if name == first else f"{name}={_python(it)}" for name, it in value.arguments.items())
    return f"{path}({', '.join(arguments)})"


def _one_or_named(values: Mapping[str, str]) -> str:
    return (
        next(iter(values.values()))
        if len(values) == 1
        else f"{{{', '.join(f'{name!r}: {it}' for name, it in values.items())}}}"
    )


def _load(plan: Plan, scales: Mapping[str, TargetScale], stored: StoredArrays) -> Iterator[str]:
    model = plan.model
    yield "def load(part):"
    for declared in model.inputs:
        name, key = _variable(declared.keras_name), f"{{part}}/{declared.keras_name}"
        encoded = (f"{listing(it.columns, 3)}: {spell_encoders(it.encoders) or 'as it is'}" for it in declared.features)
        yield from _comment(f"Encoded from {'; '.join(encoded)}", "    ")
        if stored.kinds[declared.keras_name] is Sparse:
            yield f"    {name} = np.zeros((len(data[f'{{part}}.weights']), {declared.width}), 'float32')"
            yield f"    {name}[data[f'{key}.rows'], data[f'{key}.columns']] = data[f'{key}']"
        else:
            in_bytes = stored.kinds[declared.keras_name] is Bytes
            scaling = f" * data[f'{key}.scale'] + data[f'{key}.offset']" if in_bytes else ""
            yield f"    {name} = data[f'{key}']{scaling}"
    for output in model.outputs:
        yield from _comment(f"The target is {describe_task(output)}.", "    ")
        yield f"    {_variable(output.keras_name)} = {_target(output, plan, scales.get(output.name), stored)}"
    parts = [
        _one_or_named({it.keras_name: _variable(it.keras_name) for it in each})
        for each in (model.inputs, model.outputs)
    ]
    if plan.train.sample_weight or _weights_by_row(plan):
        yield "    weights_ = data[f'{part}.weights']"
        parts.append(_one_or_named({it.keras_name: _weights(it) for it in model.outputs}))
    yield f"    return {', '.join(parts)}"


def _target(output: OutputPlan, plan: Plan, scale: TargetScale | None, stored: StoredArrays) -> str:
    if output.reconstructs:
        return next(_variable(it.keras_name) for it in plan.model.inputs if it.name == output.reconstructs)
    values = f"data[f'{{part}}/{output.keras_name}']"
    if stored.kinds[output.keras_name] is OneHot and not _takes_indices(output):
        return f"keras.utils.to_categorical({values}, {output.width})"
    if scale is None:
        return values
    centre, spread = ([float(f"{value:.8g}") for value in each] for each in (scale.centre, scale.spread))
    return f"({f'np.log1p({values})' if scale.log else values} - {centre}) / {spread}"


def _takes_indices(output: OutputPlan) -> bool:
    return catalogue.entry("loss", output.loss.name).traits.indices


def _weights_by_row(plan: Plan) -> bool:
    """`fit` takes class weights only for one output, and never beside sample weights."""
    weighted = any(output.class_weights for output in plan.model.outputs)
    return weighted and (len(plan.model.outputs) > 1 or plan.train.sample_weight is not None)


def _weights(output: OutputPlan) -> str:
    if not output.class_weights:
        return "weights_"
    labels = f"data[f'{{part}}/{output.keras_name}'].ravel().astype(int)"
    return f"weights_ * (np.array({output.class_weights})[{labels}] if part == 'train' else 1)"


def _build(plan: Plan) -> Iterator[str]:
    model = plan.model
    yield "def build():"
    yield from (
        f"    {_variable(it.keras_name)} = keras.Input(({it.width},), name={it.keras_name!r})" for it in model.inputs
    )
    for layer in model.layers:
        sources = ", ".join(map(_variable, layer.inputs))
        tensor = f"[{sources}]" if len(layer.inputs) > 1 else sources
        for call in layer_calls(model, layer):
            result = (
                _python(call).replace("(", f"({tensor}{', ' if call.arguments else ''}", 1)
                if call.is_function
                else f"{_python(call)}({tensor})"
            )
            tensor = _variable(layer.keras_name)
            yield f"    {tensor} = {result}"
    inputs = _one_or_named({it.keras_name: _variable(it.keras_name) for it in model.inputs})
    yield (
        f"    model = keras.Model({inputs}, "
        f"{_one_or_named({it.keras_name: _variable(it.layer) for it in model.outputs})})"
    )
    yield from ("    " + line for line in _compile(plan, "model"))
    yield "    return model"


def _compile(plan: Plan, model: str) -> Iterator[str]:
    outputs = plan.model.outputs
    yield f"{model}.compile("
    yield f"    optimizer={_python(optimizer_call(plan))},"
    settings = {
        "loss": {it.keras_name: _python(keras_call("loss", it.loss)) for it in outputs},
        "loss_weights": {it.keras_name: repr(it.weight) for it in outputs}
        if any(it.weight != 1 for it in outputs)
        else {},
        "metrics": {
            it.keras_name: f"[{', '.join(filter(None, (_metric(named, it) for named in it.metrics)))}]"
            for it in outputs
        },
    }
    for name, values in settings.items():
        if len(values) == 1:
            yield f"    {name}={_one_or_named(values)},"
        elif values:
            yield from [f"    {name}={{", *(f"        {key!r}: {value}," for key, value in values.items()), "    },"]
    yield ")"


def _metric(named: MetricPlan, output: OutputPlan) -> str | None:
    """None for one that Keras cannot compute from this output's labels or logits."""
    call, name = keras_call("metric", named.metric).given(name=named.name), named.metric.name
    if named.metric.arguments.get("num_thresholds", 0) is None:
        call = call.given(num_thresholds=_NEARLY_EXACT_THRESHOLDS)
    logits = bool(output.loss.arguments.get("from_logits"))
    threshold = math.log(cut(output) / (1 - cut(output))) if logits else cut(output)
    if _takes_indices(output):
        sparse = "categorical_accuracy" in name or name == "categorical_crossentropy"
        return _python(KerasCall(call.path.replace(".", ".Sparse"), call.arguments)) if sparse else None
    if name in ("auc", "pr_auc") or "crossentropy" in name:
        call = call.given(**{"curve": "PR"} if name == "pr_auc" else {}, **{"from_logits": True} if logits else {})
    elif name == "binary_accuracy":
        call = call.given(threshold=threshold) if threshold != 0.5 else call
    elif logits and "accuracy" not in name:
        return None
    elif "average" in named.metric.arguments:
        call = call.given(average=named.metric["average"], threshold=threshold if output.task == "yes_no" else None)
    elif (
        threshold != 0.5
        and output.task == "yes_no"
        and name.endswith(("precision", "recall", "tives"))
        and "_at_" not in name
    ):
        call = call.given(thresholds=threshold)
    return _python(call)


def _fit(plan: Plan, scales: Mapping[str, TargetScale], stored: StoredArrays) -> Iterator[str]:
    train, outputs, bagged = plan.train, plan.model.outputs, plan.data.bagged
    weighted = train.sample_weight or _weights_by_row(plan)
    arguments = ["x", "y", f"batch_size={train.batch_size}", f"epochs={train.epochs}"]
    if not train.shuffle:
        arguments.append("shuffle=False")
    if "validation" in stored.parts:
        arguments.append("validation_data=own_fold(member)" if bagged else "validation_data=load('validation')")
    if weighted:
        arguments.append("sample_weight=weights")
    if outputs[0].class_weights and not weighted:
        arguments.append(f"class_weight={dict(enumerate(outputs[0].class_weights))}")
    if train.patience is not None:
        averaging = "keras.callbacks.SwapEMAWeights(swap_on_epoch=True), " if train.optimizer["use_ema"] else ""
        arguments.append(
            f"callbacks=[{averaging}keras.callbacks.EarlyStopping({_monitor(plan)!r}, patience={train.patience}, "
            f"mode={train.monitor_best!r}, restore_best_weights=True)]"
        )
    loaded = f"x, y{', weights' if weighted else ''}"
    yield from _folds() if bagged else [f"{loaded} = load('train')"]
    fit = ["model.fit(", *(f"    {argument}," for argument in [*arguments, "verbose=2"]), ")"]
    if train.members == 1:
        yield from ["model = build()", *fit]
    else:
        trained = "<" if plan.data.order else "!="
        yield from [
            f"members = [build() for _ in range({train.members})]",
            "for member, model in enumerate(members):" if bagged else "for model in members:",
            *([f"    {loaded} = rows('train', data['train.folds'] {trained} member)"] if bagged else []),
            *("    " + it for it in fit),
            "",
        ]
        yield "inputs = keras.tree.map_structure(lambda tensor: keras.Input(tensor.shape[1:]), model.input)"
        yield "answers = [member(inputs) for member in members]"
        yield (
            "model = keras.Model(inputs, keras.tree.map_structure(lambda *each: layers.average(list(each)), *answers))"
        )
        yield from _compile(plan, "model")
    yield ""
    if scales:
        yield "# Number targets are scaled in load(), so their errors here are in scaled units."
    options = "batch_size=1024, verbose=0, return_dict=True"
    if bagged:
        yield "# Other members trained on each fold, so only its own member can score it."
        yield "for member in range(len(members)):"
        yield f"    {loaded} = own_fold(member)"
        yield f"    print('fold', member + 1, members[member].evaluate(x, y, {options}))"
    yield f"for part in {[part for part in stored.parts if part != 'validation' or not bagged]}:"
    yield f"    {loaded} = load(part)"
    yield f"    print(part, model.evaluate(x, y, {options}))"


def _folds() -> list[str]:
    return [
        "def rows(part, chosen):",
        "    return keras.tree.map_structure(lambda values: values[chosen], load(part))",
        "",
        "",
        "def own_fold(member):",
        "    return rows('validation', data['validation.folds'] == member)",
        "",
        "",
    ]


def _monitor(plan: Plan) -> str:
    outputs, name = plan.model.outputs, plan.train.monitor.removeprefix("val_")
    theirs = {
        score_name(outputs, output, metric): f"{output.keras_name}_{metric}" if len(outputs) > 1 else metric
        for output in outputs
        for metric in ["loss", *(named.name for named in output.metrics)]
    }
    return ("val_" if plan.train.monitor.startswith("val_") else "") + theirs.get(name, name)
