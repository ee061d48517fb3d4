"""The SQLite file in which Optuna keeps a search's trials."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import optuna
from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial
from sqlalchemy.exc import SQLAlchemyError

from ...common.diagnostics import MlpError, failure
from ...common.wording import shorten

_NAME = "mlp"


def damaged_study(path: Path, cause: object) -> MlpError:
    message = f"the search's trials cannot be read from this file: {shorten(str(cause).splitlines()[0], 200)}"
    return failure("bad-run", path, message, "put a sound copy back, or start a new search with another --out")


class StoredTrials:
    """It writes Optuna's tables itself, since Optuna takes as long to store a trial as the rest of its turn takes."""

    def __init__(self, path: Path, database: sqlite3.Connection, trials: list[FrozenTrial]) -> None:
        self.trials = trials
        self._path, self._database = path, database

    def add_trial(self, trial: FrozenTrial) -> None:
        """In one transaction. The trial must have ended, and its scores must be finite."""
        try:
            with self._database:
                self._insert(trial)
        except sqlite3.Error as error:
            message = f"a trial could not be stored: {shorten(str(error), 200)}"
            raise failure("cannot-write", self._path, message) from error
        self.trials.append(trial)

    def _insert(self, trial: FrozenTrial) -> None:
        times = [it and it.isoformat(" ", "microseconds") for it in (trial.datetime_start, trial.datetime_complete)]
        key = self._database.execute(
            "insert into trials (number, study_id, state, datetime_start, datetime_complete)"
            " select ?, study_id, ?, ?, ? from studies where study_name = ?",
            (len(self.trials), trial.state.name, *times, _NAME),
        ).lastrowid
        tables: dict[str, list[tuple[object, ...]]] = {
            "trial_values (trial_id, objective, value, value_type)": [
                (objective, value, "FINITE") for objective, value in enumerate(trial.values or [])
            ],
            "trial_intermediate_values (trial_id, step, intermediate_value, intermediate_value_type)": [
                (step, value, "FINITE") for step, value in trial.intermediate_values.items()
            ],
            "trial_params (trial_id, param_name, param_value, distribution_json)": [
                (name, space.to_internal_repr(trial.params[name]), distribution_to_json(space))
                for name, space in trial.distributions.items()
            ],
            "trial_user_attributes (trial_id, key, value_json)": [
                (name, json.dumps(value)) for name, value in trial.user_attrs.items()
            ],
            "trial_system_attributes (trial_id, key, value_json)": [
                (name, json.dumps(value)) for name, value in trial.system_attrs.items()
            ],
        }
        for table, rows in tables.items():
            for row in rows:
                self._database.execute(f"insert into {table} values (?{', ?' * len(row)})", (key, *row))


@contextmanager
def stored_study(path: Path) -> Iterator[StoredTrials]:
    """A file with no trials is made anew, since a stop may have left it half made."""
    with _optuna_quiet():
        try:
            resumed = _has_trials(path)
            if not resumed:
                path.unlink(missing_ok=True)
            # The path stays out of the URL, where `?`, `%` and braces have meanings.
            storage = optuna.storages.RDBStorage("sqlite://", {"creator": lambda: sqlite3.connect(path.absolute())})
            study = (optuna.load_study if resumed else optuna.create_study)(storage=storage, study_name=_NAME)
            trials = study.get_trials()
            storage.engine.dispose()
        except (AssertionError, LookupError, RuntimeError, ValueError, SQLAlchemyError, sqlite3.Error) as error:
            raise damaged_study(path, repr(error)) from error
        except optuna.exceptions.StorageInternalError as error:
            raise damaged_study(path, error.__cause__) from error
        with closing(sqlite3.connect(path.absolute())) as database:
            yield StoredTrials(path, database, trials)


def _has_trials(path: Path) -> bool:
    with closing(sqlite3.connect(path.absolute())) as database:
        (verdict,) = database.execute("pragma quick_check(1)").fetchone()
        if verdict != "ok":
            raise damaged_study(path, " ".join(verdict.split()))
        has_table = database.execute("select 1 from sqlite_master where name = 'trials'").fetchone()
        return bool(has_table and database.execute("select 1 from trials").fetchone())


@contextmanager
def _optuna_quiet() -> Iterator[None]:
    theirs = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(theirs)
