import pytest
from support import SPECS

import mlpspec


@pytest.fixture(scope="session")
def penguins(tmp_path_factory):
    return mlpspec.compile(SPECS / "wide_deep.mlp", set={"train.epochs": 8}).run(tmp_path_factory.mktemp("run"))
