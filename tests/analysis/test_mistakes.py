"""All problems at once, in order, with no cascades; and fixes that give the spec that was meant."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import edited, valid_specs
from support import SPECS, codes, compiled, mlp, parquet, write

from mlpspec.common import limits
from mlpspec.views.terminal.diagnostics import render_all
from mlpspec.views.terminal.text import Shown

SHIPPED = [
    path.read_text(encoding="utf-8").replace('"data/', f'"{SPECS.as_posix()}/data/')
    for path in sorted(SPECS.glob("*.mlp"))
]


def test_every_problem_is_found_once_in_source_order(snapshot):
    text = """let width = 8 *
let rate = 0.1
model {
  input x[4]
  a = x -> dense(width, relu
  b = a -> dense(8, rleu) -> dropout(rate)
  c = b dense(3)
  output y = concat(a, b, c) -> dense(1, softmax)
}
train {
  epochs 5
  optimizer = adam(learing_rate = 0.1)
  batch_size = 0
"""
    found = compiled(text).diagnostics
    assert [it.location[1] for it in found] == [1, 5, 6, 7, 8, 10, 11, 12, 13]
    assert Shown.of(render_all(found)) == snapshot


def test_carets_stand_under_wide_characters_and_tabs():
    write("a.mlp", "\ufeff# 주석\r\nmodel {\r\n\tinput 입력[3]\r\n\toutput 가격 = 입력 -> dense(1, 시그모이드)\r\n}")
    lines = mlp("check", "a.mlp").stderr.splitlines()
    assert lines[1].endswith("a.mlp:4:29")
    assert lines[2:4] == ["4 │     output 가격 = 입력 -> dense(1, 시그모이드)", "  │ " + " " * 35 + "^" * 10]


def test_fix_turns_other_habits_into_the_spec_that_was_meant():
    habits = """\ufeff// From a notebook
data { source: “mnist” }
model {
  input x = image -> Rescaling(1 / 255);
  h = x -> layers.Dense(8, activation='relu', input_dim=784, use_bias=True) -> BatchNormalization()
  output label = h -> Dense(10, Softmax, kernel_initializer = xavier, bias_initializer = Glorot_unifirm)
}
train {
  optimizer = keras.optimizers.Adam(lr = 0.01),
  loss = "categorical_crossentropy"  # as before
  metrics = ['acc']
  validation_split = 0.2
  nb_epoch = 3
}
"""
    meant = """\ufeff# From a notebook
data {
  validation = 0.2 source = "mnist" }
model {
  input x = image -> rescale(1 / 255)
  h = x -> dense(8, activation=relu, use_bias=true) -> batch_norm()
  output label = h -> dense(10, softmax, kernel_initializer = glorot_uniform, bias_initializer = glorot_uniform)
}
train {
  optimizer = adam(learning_rate = 0.01)
  loss = categorical_crossentropy  # as before
  metrics = [acc]
  epochs = 3
}
"""
    path = write("a.mlp", habits.replace("\n", "\r\n"))
    assert mlp("check", "a.mlp", "--fix").exit_code == 0
    assert path.read_bytes().decode() == meant.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("habit", "meant"),
    [
        ("x -> Flatten() -> Dense(8, input_shape=(4,)) -> Activation('relu')", "x -> dense(8) -> relu"),
        (
            "x -> nn.Linear(4, 8) -> nn.BatchNorm1d(8) -> LeakyReLU(alpha=0.1)",
            "x -> dense(8) -> batch_norm -> leaky_relu(negative_slope=0.1)",
        ),
        (
            "x -> dense(1) } train { class_weight = {0: 1, 1: 2.5} shuffle = 'False'",
            "x -> dense(1) } train { class_weight = [1, 2.5] shuffle = false",
        ),
    ],
)
def test_fixes_that_change_more_than_a_name(habit, meant):
    path = write("a.mlp", f"model {{ input x[4] output y = {habit} }}")
    mlp("check", path, "--fix")
    assert path.read_text() == f"model {{ input x[4] output y = {meant} }}"


def test_an_unknown_setting_hides_nothing_else():
    assert codes("model { input x[1] output y = x -> dense(1, softmax) } train { foo = 1 }") == [
        "softmax-one-unit",
        "unknown-argument",
    ]


@pytest.mark.parametrize(
    "chain", ["x2 -> dense(1, softmax)", "x1 -> dense(8 // 2)", "x1 -> dense(4) -> BatchNorm1d(momentum = 0.1)"]
)
def test_fix_leaves_what_is_a_matter_of_choice(chain):
    text = f"model {{ input x1[2] output y = {chain} }}"
    assert mlp("check", write("a.mlp", text), "--fix").exit_code == 1
    assert Path("a.mlp").read_text() == text


@pytest.mark.parametrize("command", ["check", "compile", "run"])
def test_strict_makes_warnings_fail(command):
    write("a.mlp", "model { input x output y = x -> dense(2) -> dense(1) }")
    options = ["a.mlp", "--data", parquet(x=[0.1, 0.5], y=[1.0, 2.5])]
    assert mlp(command, *options, "--strict").exit_code == 1
    assert not Path("runs").exists()
    lenient = mlp(command, *options)
    assert (lenient.exit_code, "stacked-dense" in lenient.stderr) == (0, True)


def doubling(first, step, count=60):
    return f"let a0 = {first} " + " ".join(f"let a{n + 1} = {step.format(f'a{n}')}" for n in range(count))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("#" * (limits.SPEC_BYTES + 1), "spec-too-large"),
        ("let a = " + "[" * 10_000, "too-deep"),
        (doubling("1", "{0}", 5_000) + " model { input x[a5000] output y = x -> dense(1) }", "too-deep"),
        (doubling("relu", "{0} -> {0}") + " model { input x[1] output y = x -> a60 -> dense(1) }", "too-many-layers"),
        (doubling("2", "{0} * {0}") + " model { input x[a60] output y = x -> dense(1) }", "number-too-large"),
        ("model { input x[1] output y = x -> repeat(1e9, repeat(0, relu)) -> dense(1) }", "too-many-layers"),
        (f"model {{ input x[{'9' * 50_000}] output y = x -> dense(1) }}", "number-too-large"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, code):
    assert codes(text) == [code]


@settings(max_examples=600)
@given(edited(st.one_of(st.sampled_from(SHIPPED), valid_specs())))
def test_random_edits_never_raise_and_never_show_internals(text):
    shown = Shown.of(render_all(compiled(text).diagnostics))
    assert not re.search(r"RPAR|LPAR|RSQB|RBRACE|\$END|__ANON|Token\(|'type':|\$ref", shown)


@settings(max_examples=150)
@given(edited(valid_specs(members=(1,)), gentle=True))
def test_whatever_check_accepts_keras_builds_and_trains(text):
    import keras

    from mlpspec.backends.keras.network import Network, make_optimizer

    plan = compiled(text).plan
    if plan is None or plan.model.parameters > 100_000 or len(plan.model.layers) > 15:
        return
    network = Network(plan, {})
    model = network.compile(make_optimizer(plan))
    model.run_eagerly = True
    x = [np.full((2, it.width), 0.5, "float32") for it in plan.model.inputs]
    y = [np.eye(2, it.width, dtype="float32") for it in plan.model.outputs]
    model.train_on_batch(*(it if len(it) > 1 else it[0] for it in (x, y)))
    assert keras.ops.convert_to_numpy(model.optimizer.iterations) == 1


def test_a_text_column_that_is_empty_is_called_so():
    data = parquet(note=[""] * 40, y=np.arange(40.0))
    (found,) = compiled("model { input x = note -> tf_idf output y = x -> dense(1) }", data).diagnostics
    assert "`note` is empty in every row" in found.message
