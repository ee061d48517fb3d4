import inspect
import json
from functools import reduce

import keras
import msgspec
import pytest
from jsonschema import Draft202012Validator
from support import ROOT

from mlpspec.language import catalogue
from mlpspec.language.traits import Traits
from mlpspec.plan import Construct
from mlpspec.plan.keras_calls import MODULES

ENTRIES = [
    entry
    for kind in MODULES
    for name, entry in catalogue.entries(kind).items()
    if name == entry.name and entry.kind == kind and entry.traits.keras
]


@pytest.mark.parametrize("path", sorted((ROOT / "grammar/catalogue").glob("*.json")), ids=lambda path: path.stem)
def test_each_file_is_a_json_schema_whose_defaults_are_valid(path):
    Draft202012Validator.check_schema(json.loads(path.read_text(encoding="utf-8")))
    for entry in catalogue.entries(path.stem).values():
        for name, schema in entry.parameters.items():
            assert schema["description"]
            assert "default" not in schema or entry.validator(name).is_valid(schema["default"])


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: f"{entry.kind}-{entry.name}")
def test_names_and_defaults_are_those_of_keras(entry):
    theirs = reduce(getattr, [*MODULES[entry.kind].split("."), entry.traits.keras], keras)
    signature = inspect.signature(theirs).parameters
    for name, schema in entry.parameters.items():
        if schema.get("x-own"):
            continue
        default, ours = signature[name].default, schema.get("default", inspect.Parameter.empty)
        if isinstance(ours, dict):
            assert catalogue.entry(schema["x-kind"], default.lower()).name == ours["name"]
        else:
            assert default == ours, name


STATED_TRAITS = {
    "activation": {"x-range"},
    "loss": {"x-task"},
    "metric": {"x-tasks", "x-best"},
    "encoder": {"x-takes", "x-gives"},
}


@pytest.mark.parametrize("kind", catalogue.KINDS)
def test_each_trait_has_a_type_and_none_that_matters_is_left_to_its_default(kind):
    typed = {field.encode_name for field in msgspec.structs.fields(Traits)}
    for entry in catalogue.entries(kind).values():
        written = {key: value for key, value in entry.schema.items() if key.startswith("x-")}
        assert STATED_TRAITS.get(kind, set()) <= written.keys() <= typed, entry.name
        assert written.items() <= json.loads(msgspec.json.encode(entry.traits)).items()


def test_an_argument_cannot_be_read_as_another_type():
    construct = Construct("made_up", {"rate": 0.5, "units": 3, "limit": None, "values": [1, 2.5]})
    assert (construct.number("units"), construct.optional("limit", float)) == (3, None)
    assert (construct.listed("values", float), construct.listed("limit", float)) == ([1, 2.5], [])
    for read, argument in ((construct.integer, "rate"), (construct.number, "limit"), (construct.nested, "units")):
        with pytest.raises(TypeError, match=argument):
            read(argument)


NOT_FOR_AN_MLP = {
    "activations": {"deserialize", "get", "serialize"},
    "initializers": {"Initializer", "STFT"},
    "regularizers": {"Regularizer"},
    "constraints": {"Constraint"},
    "optimizers": {"Optimizer", "LossScaleOptimizer", "MultiOptimizer", "OptimizerMap"},
    "optimizers.schedules": {"LearningRateSchedule"},
    "losses": {"Loss", "CTC", "Circle", "Dice", "Tversky"},
}


@pytest.mark.parametrize("module", NOT_FOR_AN_MLP)
def test_nothing_of_keras_is_missing(module):
    wanted = inspect.isfunction if module == "activations" else inspect.isclass
    theirs = {member.__name__ for _, member in inspect.getmembers(reduce(getattr, module.split("."), keras), wanted)}
    ours = {entry.traits.keras for entry in ENTRIES if MODULES[entry.kind] == module}
    assert theirs - ours == NOT_FOR_AN_MLP[module]
