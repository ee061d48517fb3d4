"""Validation and test rows that come from a file of their own, or from the source's own part."""

from ...common.diagnostics import failure
from ...common.wording import shorten
from ...plan.facts import Request
from ..columns.cells import Rows
from ..columns.replay import Replay
from ..source import DataSource
from ..sources import read_source
from ..table import LeftOut, Table
from ..targets import with_targets

_PREDICT_HINT = "to get predictions for rows with no labels, train without this file, then use `mlp predict`"


def parts_in_other_files(source: DataSource, request: Request, left_out: LeftOut, notes: list[str]) -> dict[str, Rows]:
    """A fold is its own test part, so it takes none."""
    parts, data = {}, request.data
    wanted = {"validation": (data.validation, source.tables.validation)} if request.validates else {}
    wanted |= {} if request.fold else {"test": (data.test, source.tables.test)}
    for part, (split, own) in wanted.items():
        table = read_source(split.path, data.reading).rows if split.path else own if split.kind == "source" else None
        if table is None:
            continue
        replay, skipped = Replay(source.cells.readings(request.typed_columns())), table.skipped.copy()
        parts[part] = with_targets(request.targets, replay.cells(_matched(table, request, part)).all_rows(), skipped)
        if not len(parts[part]):
            raise failure("test-without-target", table.files[0], f"no {part} row has a target", _PREDICT_HINT)
        left_out.update(skipped, f", in the {part} data")
        notes += [f"in the {part} data, {note}" for note in (*table.notes, *replay.notes)]
    return parts


def _matched(table: Table, request: Request, part: str) -> Table:
    missing = table.with_columns(request.columns())[1]
    if targets := [name for target in request.targets for name in target.columns if name in missing]:
        message = f"the {part} file has no column `{shorten(targets[0])}`, so its rows cannot be scored"
        raise failure("test-without-target", table.files[0], message, _PREDICT_HINT)
    return table.needing([name for name in request.columns() if name != request.sample_weight or name not in missing])
