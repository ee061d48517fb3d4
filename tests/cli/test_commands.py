import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import SPECS, idx_folder, mlp, parquet, python, random_images, write, write_idx

MNIST = SPECS / "mnist_adam.mlp"


def failed(*arguments):
    result = mlp(*arguments)
    assert result.exit_code == 1
    assert not Path("runs").exists()
    return result.stderr


def test_check_and_compile_import_no_tensorflow_and_no_llvmlite(monkeypatch):
    monkeypatch.setenv("PATH", "")  # A GPU's tools would be a reason to load TensorFlow.
    code = """
import sys
from mlpspec.tools.cli import app
for command in (["check", *sys.argv[1:]], *(["compile", spec] for spec in sys.argv[1:])):
    assert not app(command, standalone_mode=False)
print("loaded:", sorted({"tensorflow", "keras", "llvmlite"} & set(sys.modules)))
"""
    assert python(code, *SPECS.glob("*.mlp")).endswith("loaded: []\n")


def test_the_summary_shows_the_arithmetic(snapshot):
    summary = mlp("compile", SPECS / "tiny.mlp").stdout
    assert "3×2 + 2 = 8" in summary
    assert "8 + 3 = 11" in summary
    # The passes depend on the machine.
    summary = mlp("compile", SPECS / "mnist_tanh.mlp", "--engine", "native").stdout
    assert re.sub(r"(?m)^(  passes +).*(\n {4,}.*)*", r"\1…", summary) == snapshot


def test_compile_prints_the_plan_or_the_summary_of_keras():
    plan = json.loads(mlp("compile", SPECS / "tiny.mlp", "--json").stdout)
    assert (plan["format_version"], plan["model"]["parameters"]) == (2, 11)
    assert "Total params" in mlp("compile", SPECS / "tiny.mlp", "--keras").stdout


def test_set_replaces_settings_and_lets():
    write("a.mlp", "let width = 2 model { input x[3] output y = x -> dense(width, relu) -> dense(1) }")
    plan = json.loads(
        mlp("compile", "a.mlp", "--json", "--set", "width=10", "--set", "train.optimizer=sgd(0.5)").stdout
    )
    assert plan["model"]["parameters"] == 51
    assert plan["train"]["optimizer"]["arguments"]["learning_rate"] == 0.5
    assert "train.epochs" in failed("compile", "a.mlp", "--set", "epochs=3")
    assert mlp("compile", "a.mlp", "--set", "width").exit_code == 2


def test_check_gives_json_with_places_counted_from_1():
    write("a.mlp", "model {\n  input x[3]\n  output y = x -> dense(2, rleu)\n}")
    result = mlp("check", "a.mlp", "nowhere.mlp", "--json")
    assert result.exit_code == 1
    found = [(it["code"], it["severity"], it["file"], it["line"], it["column"]) for it in json.loads(result.stdout)]
    assert found == [("unknown-name", "error", "a.mlp", 3, 28), ("missing-file", "error", "nowhere.mlp", 1, 1)]


def test_a_missing_data_file_is_shown_at_its_setting():
    write("a.mlp", 'data {\n  source = "gone.npz"\n}\nmodel { input x output y = x -> dense(1) }')
    message = failed("run", "a.mlp")
    assert "a.mlp:2:12" in message
    assert "gone.npz: there is no such file" in message


def test_a_spec_with_no_data_does_not_run():
    assert "--data" in failed("run", SPECS / "tiny.mlp")


@pytest.mark.parametrize("suffix", [".gz", ""])
def test_a_truncated_idx_file(suffix):
    path = idx_folder(suffix=suffix) / f"train-images-idx3-ubyte{suffix}"
    write(path, path.read_bytes()[:-100])
    message = failed("run", MNIST, "--data", "idx")
    assert path.name in message
    assert "cut short" in message


@pytest.mark.parametrize("name", ["table.parquet", "table.npz"])
def test_a_truncated_table(name):
    parquet(x=np.arange(100))
    np.savez("table.npz", x=np.arange(100))
    write(name, Path(name).read_bytes()[:300])
    assert name in failed("run", SPECS / "tiny.mlp", "--data", name)


def test_an_npz_file_of_objects_is_never_unpickled():
    np.savez("table.npz", x=np.array([{}], dtype=object))
    assert "Python objects" in failed("run", SPECS / "tiny.mlp", "--data", "table.npz")


@pytest.mark.parametrize(("part", "rows"), [("train", 200), ("t10k", 30)])
def test_a_label_out_of_range_is_located(part, rows):
    _, labels = random_images(rows)
    labels[16] = 77
    write_idx(idx_folder() / f"{part}-labels-idx1-ubyte.gz", labels)
    message = failed("run", MNIST, "--data", "idx")
    assert "`77`" in message
    assert f"row 17 of {part}-labels-idx1-ubyte.gz" in message
    assert "mnist_adam.mlp:10:" in message


def test_a_run_does_not_take_a_folder_that_holds_something():
    kept = write("mine/notes.txt", "keep")
    assert "not empty" in failed("run", SPECS / "digits.mlp", "--out", "mine")
    assert list(kept.parent.iterdir()) == [kept]


def test_ctrl_c_ends_with_status_130():
    command = [sys.executable, "-m", "mlpspec", "run", SPECS / "digits.mlp", "--set", "train.epochs=100000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("epoch")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_help_lists_the_commands_in_the_order_of_work_and_cuts_no_summary():
    listed = mlp("--help").stdout.partition("Commands:")[2]
    assert [line.split()[0] for line in listed.splitlines()[1:5]] == ["init", "check", "compile", "run"]
    assert "..." not in listed
