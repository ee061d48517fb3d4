import gc
import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from support import SPECS

import mlpspec

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
# As the command does: with TensorFlow loaded, a full collection takes a fifth of a second.
gc.set_threshold(100_000)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def one_worker(monkeypatch):
    """Folds and trials take turns, so that a search tries the same values on every machine."""
    monkeypatch.setattr("mlpspec.training.search.pools.core_count", lambda: 1)


@pytest.fixture(scope="session")
def penguins(tmp_path_factory):
    """A finished run with two inputs and two outputs. Tests must not change it."""
    return mlpspec.compile(SPECS / "wide_deep.mlp", set={"train.epochs": 8}).run(tmp_path_factory.mktemp("run"))
