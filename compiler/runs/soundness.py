"""Whether a run's files belong together. Checksums settle that, but a folder of format version 1 has none."""

from typing import Any

import msgspec
import polars as pl

from ..common.files import read_bytes
from ..data.fitted import Fitted
from ..data.migrations import fitted_from
from ..plan import Plan
from ..plan.document import measured_names
from ..plan.facts import PARTS
from . import folder as files
from .folder import Figures, RunFolder, damaged, misfit
from .review import Review


def refuse_unsound(folder: RunFolder) -> None:
    folder.verify()
    plan = folder.plan()
    stored_encoders(folder, plan)
    refuse_unfit_baseline(folder, plan)
    if folder.manifest().finished:
        for name in (files.KERAS_MODEL, files.ONNX_MODEL):
            folder.checked(name)
        refuse_unsound_results(folder, plan)


def stored_encoders(folder: RunFolder, plan: Plan) -> Fitted:
    try:
        fitted = fitted_from(folder.read(files.ENCODERS, dict[str, Any]), plan.model)
    except msgspec.ValidationError as error:
        raise damaged(folder.path / files.ENCODERS, error) from error
    _refuse_unfit_encoders(folder, plan, fitted)
    return fitted


def _refuse_unfit_encoders(folder: RunFolder, plan: Plan, fitted: Fitted) -> None:
    if folder.has_checksums:
        return
    widths = {name: sum(feature.width for feature in features) for name, features in fitted.inputs.items()}
    columns = {column for features in fitted.inputs.values() for feature in features for column in feature.columns}
    planned = {column for it in plan.model.inputs for feature in it.features for column in feature.columns}
    if widths != {it.name: it.width for it in plan.model.inputs} or columns != planned:
        raise misfit(folder.path / files.ENCODERS)


def refuse_unfit_baseline(folder: RunFolder, plan: Plan) -> None:
    if folder.has_checksums:
        return
    means = folder.read(files.BASELINE, dict[str, list[float]])
    if {name: len(mean) for name, mean in means.items()} != {it.name: it.width for it in plan.model.outputs}:
        raise misfit(folder.path / files.BASELINE)


def refuse_unsound_results(folder: RunFolder, plan: Plan) -> None:
    """The files that the summary and the report show."""
    parts, names = [part for part in PARTS if plan.data.rows.get(part)], set(measured_names(plan))
    held_out = [files.predictions_file(part) for part in parts if part != "train"]
    tables = [folder.checked(name) for name in held_out]
    if folder.has_checksums:
        return
    metrics = folder.read(files.METRICS, dict[str, Figures])
    if {part: names <= it.keys() for part, it in metrics.items() if it} != dict.fromkeys(parts, True):
        raise misfit(folder.path / files.METRICS)
    history = folder.read(files.HISTORY, list[Figures])
    if len(history) < (folder.manifest().best_epoch or 1) or not all(
        it.keys() >= {"epoch", "seconds", *names} for it in history
    ):
        raise misfit(folder.path / files.HISTORY)
    review = folder.read(files.REVIEW, Review)
    # The review has the basic metrics too, even when the plan does not ask for them.
    planned = {name for name in names if name.rpartition("/")[2] != "loss"}
    if review.part != parts[-1] or not planned <= review.assessment.metrics.keys():
        raise misfit(folder.path / files.REVIEW)
    for path in tables:
        try:
            table = pl.read_csv(read_bytes(path), infer_schema=False)
        except pl.exceptions.PolarsError as error:
            raise damaged(path, "it is not a whole table") from error
        if "row" not in table.columns or table.height != plan.data.rows[path.name.partition("_")[0]]:
            raise misfit(path)
