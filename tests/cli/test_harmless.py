"""No command destroys a file that it was not meant to write."""

import shutil
from pathlib import Path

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


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def project(penguins):
    """Two runs and a search, beside a copy of the data that stands for a project that has been moved."""
    for name in ("run", "other"):
        shutil.copytree(penguins.path, name)
    write("search/search.json", "{}")
    table = Path(shutil.copy(SPECS / "data/penguins.csv", "."))
    write("new.csv", "".join(table.read_text().splitlines(keepends=True)[:4]))
    write("holdout.csv", "".join(table.read_text().splitlines(keepends=True)[:9]))
    write("index.html", "<p>Mine</p>")
    write("deploy/plan.json", penguins.folder.path.joinpath("plan.json").read_bytes())
    shutil.copy("run/model.keras", "deploy")
    shutil.copy("run/model.onnx", "exported")
    write("a.mlp", BROKEN_SPEC)
    for link, target in (
        ("data", table),
        ("spec", "a.mlp"),
        ("model", "deploy/model.keras"),
        ("plan", "run/plan.json"),
    ):
        Path(f"to_{link}.csv").symlink_to(target)


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"predict run new.csv --out {out}"
            for out in (
                *("penguins.csv", "new.csv", "run/encoders.json", "run/folds.json", "other/test_predictions.csv"),
                *("search/search.json", "to_data.csv", "to_spec.csv", "to_model.csv", "to_plan.csv"),
            )
        ),
        "predict run new.csv --out deploy/plan.json",
        "evaluate run new.csv --mistakes penguins.csv",
        "evaluate run new.csv --mistakes holdout.csv",
        "report run --out index.html",
        *(f"report run --out {out}" for out in ("run/model.keras", "other/report.html", "a.mlp", "exported")),
        "export run --to onnx --out run/trials.json",
        "init new.csv --target species --out run/folds.json",
        f"compile {SPECS / 'tiny.mlp'} --out deploy",
        f"compile {SPECS / 'tiny.mlp'} --out search",
    ],
)
def test_no_output_replaces_what_cannot_be_made_again(project, command):
    before = contents()
    result = mlp(*command.split())
    assert (result.exit_code, "cannot-write" in result.stderr) == (1, True)
    assert contents() == before


def test_a_test_file_is_kept_too():
    table = "x,y\n0.1,0.2\n0.3,0.5\n0.9,0.7\n"
    write("a.csv", table)
    test = write("out/plan.json", '[{"x": 0.1, "y": 0.2}]')
    spec = 'data { source = "a.csv" test = "out/plan.json" } model { input x output y = x -> dense(1) }'
    with pytest.raises(mlpspec.MlpError, match="would be lost"):
        mlpspec.compile(spec).write("out")
    assert test.read_text().startswith("[")


def test_earlier_outputs_are_replaced(project):
    for _ in range(2):
        for command in (
            "predict run new.csv --out run/mine.csv",
            "evaluate run new.csv --mistakes wrong.csv",
            "report run --out run/report.html",
            "report run --out page",
            f"compile {SPECS / 'wide_deep.mlp'} --out built",
        ):
            assert mlp(*command.split()).exit_code == 0


@pytest.mark.parametrize(
    "command",
    [
        "run {spec} --data {name}.csv --json",
        "run {spec} --out {name}",
        "init {name}.csv --target species",
        "init {name}.csv --target species --out a.mlp",
        "predict {run} {name}.csv --out {name}.parquet",
    ],
)
def test_a_name_that_is_not_utf_8_is_refused_before_anything_is_written(penguins, command):
    name = b"caf\xe9".decode(errors="surrogateescape")
    shutil.copy(SPECS / "data/penguins.csv", f"{name}.csv")
    result = mlp(*(it.format(spec=SPECS / "penguins.mlp", run=penguins.path, name=name) for it in command.split()))
    assert (result.exit_code, "this name is not UTF-8" in result.stderr) == (1, True)
    assert [path.name for path in Path().iterdir()] == [f"{name}.csv"]
