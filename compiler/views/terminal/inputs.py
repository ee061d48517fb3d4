"""The part of the summary that shows each column's way into the model."""

from typing import TYPE_CHECKING

from ...common.wording import listing, plural, shorten
from ...plan import Feature, InputPlan, Plan
from ..constructs import spell_encoders
from .text import Line, heading, table

if TYPE_CHECKING:
    from ...data.columns.cells import Rows
    from ...data.dataset import Dataset
    from ...data.matrices import Array

_SAMPLE_ROWS = 3
_SAMPLE_VALUES = 8
_MOST_FEATURES = 200


def describe_inputs(plan: Plan, dataset: "Dataset | None") -> list[Line]:
    lines: list[Line] = []
    for declared in plan.model.inputs:
        if not declared.features:
            continue
        rows = [
            [
                _columns(it),
                _type(it, dataset),
                spell_encoders(it.encoders) or "none",
                f"{it.width:,}",
                _missing(it, dataset),
            ]
            for it in declared.features[:_MOST_FEATURES]
        ]
        if len(declared.features) > _MOST_FEATURES:
            rows.append([f"and {len(declared.features) - _MOST_FEATURES:,} more", "", "", "", ""])
        lines += heading("Input", f"{declared.name}: {plural(declared.width, 'number')} for each row")
        lines += table(rows, ["column", "type", "encoders", "width", "missing" if dataset else ""], right=[3, 4])
        if dataset:
            lines += [[], *_sample(declared, dataset)]
    return lines


def _columns(feature: Feature) -> str:
    names = [shorten(name, 30) for name in feature.columns]
    return listing(names) if len(names) <= 3 else f"{names[0]} … {names[-1]} ({len(names):,} columns)"


def _type(feature: Feature, dataset: "Dataset | None") -> str:
    """With what its reading says of units, marks and spellings."""
    readings = (it for name in feature.columns for it in dataset.fitted.readings[name]) if dataset else ()
    said = dict.fromkeys(it.describe() for it in readings if it.kind == feature.type != "vector")
    return f"{feature.type} ({listing(filter(None, said), 3)})" if any(said) else feature.type


def _missing(feature: Feature, dataset: "Dataset | None") -> str:
    if dataset is None:
        return ""
    cells = dataset.parts["train"].cells
    read = [
        cells.column(it).cells if feature.type == "text" else cells.typed(it, feature.type) for it in feature.columns
    ]
    return f"{sum(column.null_count() for column in read):,}"


def _sample(declared: InputPlan, dataset: "Dataset") -> list[Line]:
    from ...data.encoders.features import encode_input

    first = dataset.parts["train"][:_SAMPLE_ROWS]
    encoded = encode_input(dataset.fitted.inputs[declared.name], first, declared.sparse).dense()
    rows = []
    for index, values in enumerate(encoded):
        number = first.cells.table.place(int(first.indices[index]))[1]
        raw, start = _raw(declared, first, index)
        rows += [
            [f"row {number}", "raw", raw],
            ["", "encoded", _sparse(values) if declared.sparse else _values(values, start)],
        ]
    return table(rows)


def _raw(declared: InputPlan, rows: "Rows", index: int) -> tuple[str, int]:
    """A row's cells. For an image, the part where the ink starts, and its position."""
    names = [name for feature in declared.features for name in feature.columns]
    if declared.features[0].type == "vector":
        values = rows.typed(names[0], "vector")[index].to_numpy()
        start = int((values != values[0]).argmax()) if len(values) == declared.width > _SAMPLE_VALUES else 0
        return _values(values, start), start
    cells = [rows.raw(name)[index] for name in names[:_SAMPLE_VALUES]]
    shown = ["(missing)" if cell is None else shorten(str(cell), max(20, 90 // len(cells))) for cell in cells]
    return " | ".join([*shown, "…"] if len(names) > _SAMPLE_VALUES else shown), 0


def _values(values: "Array", start: int) -> str:
    most = _SAMPLE_VALUES if start else 2 * _SAMPLE_VALUES
    shown = " ".join(f"{value + 0:.3g}" for value in values[start : start + most].tolist())
    return f"{'… ' if start else ''}{shown}{' …' if start + most < len(values) else ''}"


def _sparse(values: "Array") -> str:
    places = values.nonzero()[0]
    entries = listing((f"[{place}] = {values[place]:.3g}" for place in places), 6)
    return f"{entries}; zero elsewhere" if len(places) else "all zeros"
