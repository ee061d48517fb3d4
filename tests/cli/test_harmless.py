"""No command destroys a file that it was not meant to write."""

import pytest
from support import SPECS, mlp, write

import mlpspec

TABLE = "name;note\nKim;he said 'hi'\nLee;model { http://x.y\n"
BROKEN_SPEC = "// mine\nmodel {\n  input x[4]\n  output y = x -> Dense(1, activation='relu')\n}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("table.csv", TABLE),
        ("table.mlp", TABLE),
        ("train.py", f"import keras\nSPEC = '''\n{BROKEN_SPEC}'''\n"),
        ("notes.md", f"# Notes\n\nTry: this\n\n{BROKEN_SPEC}"),
        ("script.js", "let a = 'b';\n"),
        ("fit.stan", "data {\n  int<lower=0> N;\n}\nmodel {\n  y ~ normal(0, 1); // prior\n}\n"),
        ("settings.toml", "#   only a comment   \n\n\n"),
        ("records.json", '[{"a": 1}]'),
    ],
)
def test_fix_and_fmt_leave_other_files_alone(name, text):
    path = write(name, text)
    for command in (["check", "--fix"], ["fmt"]):
        result = mlp(*command, name)
        assert (result.exit_code, "--fix" in result.stdout, path.read_text()) == (1, False, text)


@pytest.mark.parametrize("name", ["a.mlp", "spec", "a.txt", "a.json"])
def test_a_spec_of_any_name_is_fixed(name):
    path = write(name, BROKEN_SPEC)
    assert mlp("check", name, "--fix").exit_code == mlp("fmt", name).exit_code == 0
    assert "dense(1, activation = relu)" in path.read_text()


def test_check_reads_a_plan_as_a_plan():
    text = mlpspec.compile(SPECS / "penguins.mlp").to_json()
    path = write("plan.json", text)
    assert "no problems" in mlp("check", path, "--fix").stdout
    wrong = mlp("check", path, "--fix", "--set", "train.optimizer=Adam()")
    assert (wrong.exit_code, "--fix" in wrong.stdout, path.read_text()) == (1, False, text)
    write(path, text.replace("penguins.csv", "gone.csv"))
    assert "missing-file" in mlp("check", path).stderr
