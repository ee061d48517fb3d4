import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import mlp, parquet, write

import mlpspec
from mlpspec.backends import find_backend
from mlpspec.training.epochs import Training
from mlpspec.training.search.worker import Result

SPEC = """# Kept in the winner.
let rate = 0.01  # the step
let share = 0.1

data { source = "table.parquet" test = 20% validation = 25% }
model { input x output y = x -> dense(8, relu) -> dropout(share) -> dense(1) }
train { optimizer = sgd(rate) epochs = 9 }
tune {
  rate = log_uniform(1e-4, 100)
  share = choice(0.1, 0.2, 0.3, 1.5)
}
"""


@pytest.fixture(autouse=True)
def spec():
    x = np.random.default_rng(0).normal(size=(300, 4))
    parquet(x=x, y=x[:, 0] * x[:, 1] + x[:, 2])
    write("a.mlp", SPEC)


def test_a_search_records_bad_trials_prunes_and_trains_the_winner():
    found = mlpspec.tune("a.mlp", 30, out="search", set={"train.batch_size": 16})
    best, *others = found.ranking.trials
    assert sorted(it.number for it in found.ranking.trials) == list(range(1, 31))
    assert {it.state for it in others} == {"complete", "pruned", "diverged", "invalid"}
    assert best.score == min(it.score for it in found.ranking.trials if it.state == "complete")
    assert next(it.values for it in found.ranking.trials if it.number == 1) == {"rate": "0.01", "share": "0.1"}
    assert found.run.metrics["validation"]["loss"] == pytest.approx(best.score, rel=1e-3)
    assert f"let rate = {best.values['rate']}  # the step" in found.spec.read_text()
    assert mlpspec.compile(found.spec).plan.train == found.run.plan.train
    assert found.run.plan.train.batch_size == 16
    assert found.ranking.importance["rate"] > found.ranking.importance["share"]
    assert "Which settings mattered" in (found.run.path / "report.html").read_text()


def test_a_killed_search_keeps_its_trials(one_worker):
    options = ["tune", "a.mlp", "--no-prune", "--out", "search"]
    with subprocess.Popen(
        [sys.executable, "-m", "mlpspec", *options, "--trials", "5000"], stderr=subprocess.PIPE, text=True
    ) as process:
        before = [line.split()[2:8] for line, _ in zip(process.stderr, range(6), strict=False)]
        process.kill()
    assert "another spec" in mlp(*options, "--trials", 9, "--set", "train.epochs=2").stderr
    resumed = json.loads(mlp(*options, "--trials", 12, "--json").stdout)
    trials = sorted(resumed["trials"], key=lambda it: it["number"])
    assert [it["number"] for it in trials] == list(range(1, 13))
    assert [["rate", "=", it["values"]["rate"], "share", "=", it["values"]["share"]] for it in trials[:6]] == before
    assert "pruned" not in {it["state"] for it in trials}
    assert Path(resumed["run"], "model.keras").exists()


def test_the_seed_decides_which_values_are_tried(monkeypatch):
    def submit(*_):
        future = Future()
        future.set_result(Result("complete", [1.0], 1.0))
        return future

    pool = SimpleNamespace(workers=2, submit=submit)
    monkeypatch.setattr("mlpspec.api.tuning.open_pool", lambda _: nullcontext(pool))

    def tried(seed):
        """The first trial has the spec's own values. Up to the tenth they are random, and then they follow a model."""
        trials = mlpspec.tune("a.mlp", 16, set={"train.seed": seed, "train.epochs": 1}).ranking.trials
        return [it.values for it in sorted(trials, key=lambda it: it.number)][1:]

    first, again, other = tried(0), tried(0), tried(1)
    assert first == again
    assert len(first) == 15
    assert all(ours != theirs for ours, theirs in zip(first, other, strict=True))


def test_a_search_that_is_out_of_time_still_finishes_its_first_trial(one_worker):
    (trial,) = mlpspec.tune("a.mlp", minutes=1e-9, folds=2).ranking.trials
    assert (trial.state, trial.values) == ("complete", {"rate": "0.01", "share": "0.1"})


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr("mlpspec.training.search.pools.core_count", lambda: 2)


def test_a_seeded_search_in_threads_repeats(two_workers):
    def outcomes():
        trials = mlpspec.tune("a.mlp", 6, set={"train.epochs": 2}).ranking.trials
        return [(it.number, it.state, it.values, it.score) for it in trials]

    first = outcomes()
    assert [state for _, state, _, _ in first].count("complete") > 1
    assert outcomes() == first


def test_an_exception_fails_only_its_own_trial(one_worker, monkeypatch):
    backend, made = find_backend("native"), []
    make = backend.engine

    def engine(plan, scales, cores):
        made.append(cores)
        if len(made) == 2:
            raise ZeroDivisionError("no luck")
        return make(plan, scales, cores)

    monkeypatch.setattr(backend, "engine", engine)
    monkeypatch.setattr("mlpspec.training.execute.core_count", lambda: 2)
    write("a.mlp", SPEC.replace("100)", "0.01)"))
    found = mlpspec.tune("a.mlp", 3, set={"share": 0.1, "train.epochs": 1}, engine="native")
    trials = sorted(found.ranking.trials, key=lambda it: it.number)
    assert [it.state for it in trials] == ["complete", "failed", "complete"]
    assert "no luck" in trials[1].cause
    assert made == [1, 1, 1, 2]


@pytest.mark.parametrize("command", [["tune", "--trials", 9], ["run", "--folds", 3]])
def test_ctrl_c_leaves_no_thread_training(command, two_workers, monkeypatch):
    slices, first, trainers = Training.slices, threading.Lock(), []

    def interrupted(training):
        trainers.append(threading.current_thread())
        for _ in slices(training):
            if first.acquire(blocking=False):
                signal.raise_signal(signal.SIGINT)
            yield

    monkeypatch.setattr(Training, "slices", interrupted)
    endless = ["--set", "train.epochs=100000000", "--set", "share=0.1"]
    assert mlp(*command, "a.mlp", *endless).exit_code == 130
    assert trainers
    assert not any(it.is_alive() for it in trainers)


def test_the_notes_and_the_warnings_come_once_and_strict_stops_the_search(one_worker):
    x = np.random.default_rng(0).normal(size=(300, 4))
    parquet(x=x, y=[None, *x[1:, 0]])
    write("a.mlp", SPEC.replace("relu", "softmax"))
    options = ["tune", "a.mlp", "--trials", 1, "--set", "train.epochs=1"]
    assert mlp(*options, "--strict").exit_code == 1
    assert not Path("runs").exists()
    printed = mlp(*options).stderr
    assert (printed.count("note: "), printed.count("warning[hidden-softmax]")) == (1, 1)
