"""A search's folder: where it may lie, and what it survives."""

import gzip
import shutil
import sqlite3
from concurrent.futures import Future
from contextlib import closing, nullcontext
from pathlib import Path
from types import SimpleNamespace

import optuna
import pytest
from support import mlp

import mlpspec
from mlpspec.training.search.database import stored_study
from mlpspec.training.search.worker import Result

RELEASED = Path(__file__).parent / "search_version_1"


@pytest.fixture
def study():
    """Two trials that release 0.1.0 stored."""
    shutil.copytree(RELEASED, "search")
    for name in ("spec.mlp", "t.csv"):
        shutil.copy(RELEASED / name, name)
    Path("search/study.db").write_bytes(gzip.decompress((RELEASED / "study.db.gz").read_bytes()))
    return Path("search/study.db")


def test_a_search_of_version_1_goes_on_with_the_same_split(study, monkeypatch):
    plans = []

    def submit(task, _):
        plans.append(task.plan)
        future = Future()
        future.set_result(Result("complete", [9.0], 9.0))
        return future

    monkeypatch.setattr(
        "mlpspec.api.tuning.open_pool", lambda _: nullcontext(SimpleNamespace(workers=1, submit=submit))
    )
    verbosity = optuna.logging.get_verbosity()
    found = mlpspec.tune("spec.mlp", 3, out="search", quiet=True)
    scores = [(it.number, round(it.score, 4)) for it in found.ranking.trials]
    assert scores == [(1, 1.0364), (2, 1.0719), (3, 9.0)]
    assert [it.data.copies for it in plans] == ["apart"]
    assert optuna.logging.get_verbosity() == verbosity
    edited = found.spec.read_text() + "# mine\n"
    found.spec.write_text(edited)
    mlpspec.tune("spec.mlp", 3, out="search", quiet=True)
    assert Path("search/earlier-1/best.mlp").read_text() == edited


@pytest.mark.parametrize(
    "damage", [lambda it: it[: len(it) // 2], lambda it: it[:9000] + bytes(len(it) - 9000), bytes.swapcase]
)
def test_a_damaged_study_is_named_and_kept(study, damage):
    damaged = damage(study.read_bytes())
    study.write_bytes(damaged)
    result = mlp("tune", "spec.mlp", "--trials", 3, "--out", "search")
    assert result.exit_code == 1
    assert "study.db" in result.stderr
    assert "trials cannot be read" in result.stderr
    assert study.read_bytes() == damaged


def test_a_half_made_study_in_a_folder_of_any_name_goes_on(tmp_path):
    path = tmp_path / "why? my%20work {a} #1" / "study.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as half_made:
        half_made.execute("create table version_info (version_info_id integer)")
    with stored_study(path) as stored:
        stored.add_trial(optuna.trial.create_trial(value=3))
    with stored_study(path) as stored:
        assert [it.value for it in stored.trials] == [3]
    assert [it for it in tmp_path.rglob("*") if it.is_file()] == [path]


def test_optuna_reads_back_each_trial_as_it_was_told():
    space = {
        "rate": optuna.distributions.FloatDistribution(1e-4, 1, log=True),
        "depth": optuna.distributions.IntDistribution(1, 9),
        "kind": optuna.distributions.CategoricalDistribution(["relu", "tanh"]),
    }
    told = optuna.create_study()
    told.enqueue_trial({"rate": 0.1, "depth": 2, "kind": "tanh"})
    states = optuna.trial.TrialState
    for value, state in ((1 / 3, states.COMPLETE), (None, states.PRUNED), (None, states.FAIL)):
        asked = told.ask(space)
        asked.set_user_attr("curves", [[0.7, 0.1]])
        asked.report(0.1, 2)
        with stored_study(Path("study.db")) as stored:
            stored.add_trial(told.tell(asked, value, state))

    def fields(study):
        return [vars(it) | {"_trial_id": None} for it in study.trials]

    assert fields(optuna.load_study(study_name="mlp", storage="sqlite:///study.db")) == fields(told)


def test_a_trial_that_cannot_be_stored_leaves_no_part_of_itself():
    with stored_study(Path("study.db")) as stored, closing(sqlite3.connect("study.db")) as other:
        other.execute("drop table trial_values")
        with pytest.raises(mlpspec.MlpError, match="could not be stored"):
            stored.add_trial(optuna.trial.create_trial(value=3))
        assert not other.execute("select * from trials").fetchall()


@pytest.mark.parametrize("budget", [{"minutes": 0}, {"minutes": -1}, {"trials": 0}])
def test_an_empty_budget_is_refused(budget):
    with pytest.raises(ValueError, match="more than 0"):
        mlpspec.tune("spec.mlp", **budget)
