"""Each warning is a general rule: it fires beyond its example, and stays silent where the spec is meant."""

import numpy as np
import pytest
from support import SPECS, codes, compiled, parquet

from mlpspec.language.explanations import explanations

PENGUINS = SPECS / "data/penguins.csv"


def chain(layers, train=""):
    return f"model {{ input x[4] output y = x -> {layers} }} train {{ {train} }}"


@pytest.fixture
def table():
    random, rows = np.random.default_rng(0), 400
    amount, kind = random.lognormal(size=rows), random.choice(["a", "b"], rows)
    return parquet(
        unit=random.random(rows),
        small=random.random(rows) / 1e4,
        normal=random.normal(size=rows),
        large=random.normal(5000, 800, rows),
        cents=random.integers(0, 10**8, rows),
        row=np.arange(rows) + 1,
        code=[f"c{number}x" for number in range(rows)],
        words=[f"some words about {number} things" for number in range(rows)],
        customer_id=random.integers(0, 90, rows),
        store_id=random.integers(0, 5, rows),
        amount=amount,
        log_amount=np.log(amount),
        noisy=amount + random.normal(size=rows),
        kind=kind,
        paid=[1.5 if it == "a" else None for it in kind],
        mostly=np.where(random.random(rows) < 0.9, kind, "a"),
        rare=(np.arange(rows) % 100 == 0).astype(int),
        day=np.datetime64("2024-01-01") + random.permutation(rows),
        shares=random.dirichlet([1, 1, 1], rows),
        visits=random.poisson(1, rows),
    )


def on(inputs, output="amount = x -> dense(1)", data="group = customer_id", train=""):
    return f"data {{ {data} }} model {{ input x = {inputs} output {output} }} train {{ {train} }}"


YES_NO = "kind = x -> dense(1, sigmoid)"
FIRES = [
    ("stacked-dense", chain("dense(8) -> dropout(0.1) -> batch_norm -> dense(1)")),
    ("stacked-dense", "let block = dense(8, linear) " + chain("repeat(5, block) -> relu -> dense(1)")),
    ("constant-kernel", chain("dense(8, kernel_initializer = constant(0.1)) -> tanh -> dense(1)")),
    ("hidden-softmax", chain("dense(8) -> softmax -> dropout(0.1) -> dense(1)")),
    ("softmax-twice", chain("dense(3) -> softmax -> linear -> softmax")),
    ("after-output", chain("dense(3, relu) -> softmax")),
    ("after-output", chain("dense(1) -> gaussian_noise(0.1)")),
    ("norm-of-one-value", chain("dense(1) -> layer_norm")),
    ("high-learning-rate", chain("dense(1)", "optimizer = rmsprop(cosine_decay(1))")),
    ("unscaled-input", on("large")),
    ("unscaled-input", on("[unit, small]")),
    ("unscaled-input", on("large -> rescale(1e-9)")),
    ("unscaled-input", on("unit -> standardize -> rescale(255)")),
    ("id-as-input", on("[row, unit] -> standardize")),
    ("id-as-input", on("code -> ordinal -> embedding(4)")),
    ("target-leak", on("[log_amount, unit] -> standardize")),
    ("target-leak", on("[paid, unit] -> auto", YES_NO)),
    ("ungrouped-id", on("unit", data="validation = none test = last(20%) order = day")),
    ("unordered-dates", on("unit", data="group = customer_id validation = first(20%)")),
    ("fragile-loss", on("unit", "visits(loss = mape) = x -> dense(1)")),
    ("target-out-of-range", on("unit", "normal = x -> dense(1, relu)")),
    ("target-out-of-range", on("unit", "large(loss = mse) = x -> dense(1, sigmoid)")),
    ("target-out-of-range", on("unit", "normal(loss = msle) = x -> dense(1)")),
    ("target-out-of-range", on("unit", "amount(scale_target = log1p) = x -> dense(1, softplus)")),
    ("target-out-of-range", on("[unit, large] -> standardize", "copy(target = x) = x -> dense(2, sigmoid)")),
    ("constant-kernel", chain("residual(dense(4, relu, kernel_initializer = ones)) -> dense(1)")),
    ("fragile-loss", chain("dense(1)", "loss = cosine_similarity")),
    ("fragile-loss", chain("dense(1, sigmoid)", "loss = hinge")),
    ("fragile-loss", chain("dense(3, relu)", "loss = categorical_crossentropy(from_logits = true)")),
    ("unscaled-input", on("[unit, large] -> standardize(std = global)")),
    ("target-out-of-range", on("normal", "y(target = [rare, unit]) = x -> dense(2, softmax)")),
    ("binary-on-many-classes", on("normal", "shares = x -> dense(3, sigmoid)")),
    ("no-columns", on("[]")),
    ("classes-on-numbers", on("unit", "large = x -> dense(1, sigmoid)")),
    ("classes-on-numbers", on("normal", "unit = x -> dense(10, softmax)")),
]
SILENT = {
    "unused": ["let w = 2 let block = dense(w, relu) " + chain("repeat(0, block) -> dense(1)")],
    "stacked-dense": [
        chain("dense(8) -> batch_norm -> relu -> dense(1)"),
        chain("dense(4) -> residual(dense(4, relu) -> dense(4)) -> dense(1)"),
        "model { input x[8] output copy(target = x) = x -> dense(2) -> dense(8) }",
        "model { input x[4] h = x -> dense(3) output a = h -> dense(1) output b = h -> dense(1) }",
    ],
    "constant-kernel": [
        chain("dense(8, relu, bias_initializer = ones) -> dense(1, kernel_initializer = zeros)"),
        chain("residual(dense(8, relu) -> dense(4, kernel_initializer = zeros)) -> dense(1)"),
    ],
    "hidden-softmax": ["model { input x[4] output y = multiply(x, x -> dense(4, softmax)) -> dense(1) }"],
    "after-output": [chain("dense(3) -> batch_norm -> softmax"), chain("dense(1, linear) -> sigmoid")],
    "heavy-dropout": [chain("dropout(0.5) -> dense(1)")],
    "norm-of-one-value": [chain("layer_norm -> dense(1)", "batch_size = 1")],
    "high-learning-rate": [chain("dense(1)", f"optimizer = {it}") for it in ("sgd(1)", "adadelta(1)", "adam(0.1)")],
    "idle-monitor": [chain("dense(1)", "monitor = loss patience = 1")],
    "short-schedule": [on("unit", train="optimizer = sgd(cosine_decay(0.1, 5, alpha = 0.1))")],
    "unscaled-input": [
        on("[unit, normal]"),
        on("large -> batch_norm"),
        on("large -> log1p"),
        on("large -> clip(0, 5)"),
    ],
    "ordinal-as-number": [on("mostly -> ordinal"), on("store_id -> ordinal -> embedding(2)")],
    "measurement-as-category": [on("visits -> one_hot")],
    "fragile-loss": [
        on("unit", "visits(loss = poisson) = x -> dense(1, softplus)"),
        on("unit", "large(loss = mape) = x -> dense(1)"),
    ],
    "id-as-input": [on("[cents, large, words] -> auto"), on("row -> standardize")],
    "target-leak": [
        on("[noisy, unit] -> auto"),
        on("log_amount"),
        on("[mostly, unit] -> auto", YES_NO),
        on("[unit, kind] -> auto", "rare = x -> dense(1, sigmoid)"),
    ],
    "ungrouped-id": [on("unit", data="validation = none"), on("customer_id -> ordinal -> embedding(2)", data="")],
    "unordered-dates": [on("unit", data="group = customer_id validation = last(20%) order = day")],
    "uneven-split": [on("unit", YES_NO, "validation = last(4) group = customer_id order = day")],
    "unshuffled-classes": [on("unit", YES_NO, train="shuffle = false")],
    "marker-as-class": [on("unit", YES_NO)],
    "same-file": [on("unit", data="group = customer_id test = 10%")],
    "stale-split-file": [on("unit", data='source = "old.csv" group = customer_id test = 10%')],
    "soft labels": [on("normal", "unit = x -> dense(1, sigmoid)"), on("normal", "shares = x -> dense(3, softmax)")],
    "autoencoders": [on("[unit, large] -> min_max", "copy(target = x) = x -> dense(1, relu) -> dense(2, sigmoid)")],
}


@pytest.mark.parametrize(("code", "text"), FIRES)
def test_it_fires(code, text, table):
    assert codes(text, table if text.startswith("data") else None) == [code]


@pytest.mark.parametrize("text", [text for texts in SILENT.values() for text in texts])
def test_it_stays_silent(text, table):
    assert codes(text, table if text.startswith("data") else None) == []


def test_every_warning_has_a_silent_case():
    assert {code for code, it in explanations().items() if it.severity == "warning"} <= SILENT.keys()


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.mlp")), ids=lambda path: path.stem)
def test_no_shipped_spec_warns(path, monkeypatch):
    monkeypatch.chdir(SPECS)
    assert codes(path.read_text(encoding="utf-8")) == []


def test_a_comment_allows_one_warning_for_one_statement():
    text = """model {
      input x[4]
      # A low-rank map. # allow: stacked-dense, heavy-dropout
      output a = x -> dense(2) -> dropout(0.9)
        -> dense(4)
      output b = x -> dense(2) -> dense(4)  # allow: stacked-dense
      output c = x -> dense(2) -> dense(4)
      output d = x -> dense(2) -> dense(4)  # allow: unused
    }"""
    assert [found.location[1] for found in compiled(text).diagnostics] == [7, 8]
    assert codes("model { input x[4] output y = x -> dense(1, softmax) # allow: softmax-one-unit\n}") == [
        "softmax-one-unit",
        "unknown-name",
    ]


def test_a_data_set_that_cannot_fit_is_refused_with_the_estimate():
    rows = 300_000
    np.savez(data := "words.npz", word=(np.arange(rows) // 2).astype(str), y=np.arange(rows) % 7 / 2)
    found = compiled(
        on("word -> one_hot(max_tokens = 1000000)", "y = x -> dense(1)", "validation = none"), data
    ).diagnostics
    assert [it.code for it in found] == ["out-of-memory"]
    assert "180 GB" in found[0].message
