import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from strategies import valid_specs
from support import ROOT, SPECS, write

import mlpspec
from mlpspec.plan.document import json_text, plan_schema, read_plan


def test_the_published_schema_is_that_of_the_records():
    """Write it again with `python tests/generate.py`."""
    assert (ROOT / "grammar/plan.schema.json").read_text(encoding="utf-8") == json_text(plan_schema())


@settings(max_examples=25)
@given(valid_specs())
def test_a_plan_survives_json(text):
    compiled = mlpspec.compile(text)
    assert read_plan(compiled.to_json().encode(), "plan.json") == compiled.plan


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda plan: plan.update(format_version=99), "format version 99"),
        (lambda plan: plan["train"].update(epochs="many"), r"\$.train.epochs"),
        (lambda plan: plan["train"]["optimizer"].update(name="os.system"), "no optimizer of the catalogue"),
        (lambda plan: plan["train"]["optimizer"]["arguments"].update(beta_1=7), "beta_1"),
        (lambda plan: plan["train"].update(monitor="nope"), "`nope`, which is not measured"),
        (lambda plan: plan["model"]["layers"][0].update(inputs=["y"]), "inputs that come before it"),
        (
            lambda plan: plan["model"]["layers"][0].update(layer={"name": "residual", "arguments": {"chain": []}}),
            "`residual` is a spec's shorthand",
        ),
    ],
)
def test_an_edited_plan_is_checked(edit, message):
    plan = json.loads(mlpspec.compile(SPECS / "tiny.mlp").to_json())
    edit(plan)
    with pytest.raises(mlpspec.MlpError, match=message):
        read_plan(json.dumps(plan).encode(), "plan.json")


@pytest.mark.parametrize(
    ("data", "first"),
    [(None, {}), ("other.csv", {}), (None, {"data.test": "other.csv"}), (None, {"data.source": "other.csv"})],
)
def test_a_plan_takes_settings_as_its_spec_would_from_any_folder(data, first, monkeypatch):
    for name, rows in (("a.csv", 20), ("test.csv", 5), ("other.csv", 30)):
        write(name, "x,y\n" + "".join(f"{row / rows},{row % 7 / 7}\n" for row in range(rows)))
    write("a.mlp", 'data { source = "a.csv" test = "test.csv" } model { input x output y = x -> dense(1) }')
    stored = mlpspec.compile("a.mlp", data, first)
    plan = write("elsewhere/plan.json", stored.to_json())
    monkeypatch.chdir(Path("elsewhere"))
    again = mlpspec.compile(plan, set={"train.epochs": 3})
    assert (again.plan.data, again.plan.train.epochs) == (stored.plan.data, 3)
    assert "stale-split-file" not in [it.code for it in again.warnings]
