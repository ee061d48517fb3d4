"""A real cluster on loopback: a head with no cores of its own, and two worker nodes."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from forked import python_with_keras
from support import SPECS, mlp
from time_limit import kill_descendants

import mlpspec

RAY = [
    str(Path(sys.executable).with_name("ray")),
    "start",
    "--block",
    "--disable-usage-stats",
]
# Ray swaps 127.0.0.1 for the machine's outward address. Any other loopback address stays as it is.
HOST = "127.0.0.2"
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUNBUFFERED": "1"}
# By default the head looks for dead nodes only every few seconds, and tasks give way to every other process.
PROMPT = {"RAY_health_check_period_ms": "500", "RAY_worker_niceness": "0"}


def kill(node):
    if node.poll() is None:
        kill_descendants(psutil.Process(node.pid))
        node.kill()
    node.wait()


@pytest.fixture
def cluster(monkeypatch):
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    for name, value in (QUIET | PROMPT | {"RAY_AUTH_TOKEN": secrets.token_hex()}).items():
        monkeypatch.setenv(name, value)
    nodes = []
    # The nodes start in a folder of their own, so they have none of the test's files.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file, the head asks the cloud providers' metadata addresses where it runs, even with statistics
        # off.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 2")
        monkeypatch.setenv("HOME", home)
        head = ["--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={home}"]
        try:
            for options in (head, *[[f"--address={HOST}:{port}", "--num-cpus=1"]] * 2):
                command = [
                    *RAY,
                    *options,
                    f"--node-ip-address=127.0.0.{2 + len(nodes)}",
                    "--object-store-memory=100000000",
                    "--min-worker-port=0",
                    "--max-worker-port=0",
                ]
                nodes.append(
                    subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
                )
                assert any("will now block" in line for line in nodes[-1].stdout)
            yield f"{HOST}:{port}", nodes
        finally:
            for node in reversed(nodes):
                kill(node)


def test_folds_equal_the_local_ones_and_a_killed_node_loses_no_trial(cluster, one_worker):
    address, nodes = cluster
    folds = ["run", SPECS / "penguins.mlp", "--folds", 2, "--set", "train.epochs=3", "--json", "--out"]
    remote = python_with_keras("from mlpspec.tools.cli import main; main()", *folds, "remote", "--ray", address)
    assert json.loads(remote)["folds"] == json.loads(mlp(*folds, "local").stdout)["folds"]
    assert (
        Path("remote/out_of_fold_predictions.csv").read_bytes()
        == Path("local/out_of_fold_predictions.csv").read_bytes()
    )

    options = [
        "--trials",
        "12",
        "--no-prune",
        "--set",
        "width=16",
        "--set",
        "train.epochs=20",
        "--ray",
        address,
        "--out",
        "search",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "mlpspec", "tune", SPECS / "wide_deep.mlp", *options],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        env=os.environ,
    ) as search:
        finished = (line.split()[4] for line in search.stderr if line.startswith("trial"))
        before = [next(finished) for _ in range(3)]
        kill(nodes[-1])
        list(finished)
    assert search.returncode == 0
    trials = sorted(mlpspec.load("search/run").ranking.trials, key=lambda it: it.number)
    assert [it.state for it in trials] == ["complete"] * 12
    assert [it.values["rate"] for it in trials[:3]] == before
