import json
import signal
import subprocess
import sys
from pathlib import Path

from support import SPECS, write

SPEC = (SPECS / "penguins.mlp").read_text().replace('"data/', f'"{SPECS.as_posix()}/data/').replace("patience = 20", "")


def test_a_save_restarts_training_and_a_mistake_keeps_watching():
    write("a.mlp", SPEC.replace("200", "1000000"))
    with subprocess.Popen(
        [sys.executable, "-m", "mlpspec", "run", "a.mlp", "--watch", "--engine", "tensorflow"],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    ) as process:

        def wait_for(words):
            assert any(words in line for line in process.stderr)

        try:
            wait_for("1/1000000")
            write("a.mlp", SPEC.replace("relu", "rleu"))
            wait_for("unknown-name")
            wait_for("Watching")
            write("a.mlp", SPEC.replace("200", "3"))
            wait_for("Watching")
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
    assert process.returncode == 130
    (folder,) = Path("runs").iterdir()
    assert len(json.loads((folder / "history.json").read_text())) == 3
    assert json.loads((folder / "run.json").read_text())["engine"] == "tensorflow"
