"""The SQLite file in which Optuna keeps a search's trials."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import optuna
from sqlalchemy.exc import SQLAlchemyError

from ...common.diagnostics import MlpError, failure
from ...common.wording import shorten

_NAME = "mlp"


def damaged_study(path: Path, cause: object) -> MlpError:
    message = f"the search's trials cannot be read from this file: {shorten(str(cause).splitlines()[0], 200)}"
    return failure("bad-run", path, message, "put a sound copy back, or start a new search with another --out")


@contextmanager
def stored_study(path: Path) -> Iterator[optuna.Study]:
    """A file with no trials is made anew, since a stop may have left it half made."""
    with _optuna_quiet():
        try:
            resumed = _has_trials(path)
            if not resumed:
                path.unlink(missing_ok=True)
            # The path stays out of the URL, where `?`, `%` and braces have meanings.
            storage = optuna.storages.RDBStorage("sqlite://", {"creator": lambda: sqlite3.connect(path.absolute())})
            study = (optuna.load_study if resumed else optuna.create_study)(storage=storage, study_name=_NAME)
            study.get_trials(deepcopy=False)
        except (AssertionError, LookupError, RuntimeError, ValueError, SQLAlchemyError, sqlite3.Error) as error:
            raise damaged_study(path, repr(error)) from error
        except optuna.exceptions.StorageInternalError as error:
            raise damaged_study(path, error.__cause__) from error
        try:
            yield study
        except optuna.exceptions.StorageInternalError as error:
            cause = str(error.__cause__).splitlines()[0]
            raise failure("cannot-write", path, f"a trial could not be stored: {shorten(cause, 200)}") from error
        finally:
            storage.engine.dispose()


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
