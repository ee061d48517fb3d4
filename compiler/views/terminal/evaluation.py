"""What `mlp evaluate` and `mlp predict` print."""

import polars as pl

from ...common.wording import amount, figure, plural, shorten
from ...runs.scoring.assessment import Assessment, Confusion
from .text import Line, Styled, heading, paragraph, table

BASELINE_NOTE = "the baseline ignores the inputs: it answers with the training rows' commonest class, or their mean"
MOST_IN_MATRIX = 20
_MOST_CLASSES = 50
_MOST_COLUMNS = 14


def describe_assessment(found: Assessment) -> list[Line]:
    rows = [[shorten(name), figure(value), figure(found.baseline[name])] for name, value in found.metrics.items()]
    lines = [[Styled(f"{plural(found.rows, 'row')} scored", "bold")], *heading("Metrics", BASELINE_NOTE)]
    lines += table(rows, ["", "model", "baseline"], right=[1, 2])
    if len(found.confusion) > 3 and all(len(it.classes) == 2 for it in found.confusion):
        return (
            lines
            + heading("Labels", "figures for the answer yes")
            + _figures([(it.name, it, 1) for it in found.confusion])
        )
    for confusion in found.confusion:
        lines += heading("Classes", shorten(confusion.name))
        lines += _figures([(it.label, confusion, index) for index, it in enumerate(confusion.classes)])
        lines += _matrix(confusion) if len(confusion.classes) <= MOST_IN_MATRIX else _mix_ups(confusion)
    return lines


def _figures(classes: list[tuple[str, Confusion, int]]) -> list[Line]:
    rows = [
        [shorten(name), *map(figure, (it.precision, it.recall, it.f1_score)), f"{it.rows:,}"]
        for name, confusion, index in classes[:_MOST_CLASSES]
        for it in [confusion.classes[index]]
    ]
    rest = (
        paragraph(f"and {len(classes) - _MOST_CLASSES:,} more, which --json lists") if classes[_MOST_CLASSES:] else []
    )
    return table(rows, ["", "precision", "recall", "f1_score", "rows"], right=[1, 2, 3, 4]) + rest


def _matrix(confusion: Confusion) -> list[Line]:
    labels = [shorten(it.label, max(5, 90 // len(confusion.classes))) for it in confusion.classes]
    rows = [
        [label, *(f"{count:,}" for count in counts)] for label, counts in zip(labels, confusion.counts, strict=True)
    ]
    note = "a row for each true label, a column for each predicted one"
    return heading("Confusion", note) + table(rows, ["", *labels], right=range(1, len(labels) + 1))


def _mix_ups(confusion: Confusion) -> list[Line]:
    rows = commonest_mix_ups(confusion)
    return heading("Confusion", "the commonest mix-ups") + table(rows, ["true", "predicted", "rows"], right=[2])


def commonest_mix_ups(confusion: Confusion) -> list[list[str]]:
    labels = [shorten(it.label) for it in confusion.classes]
    cells = [
        (count, true, said)
        for true, row in enumerate(confusion.counts)
        for said, count in enumerate(row)
        if count and true != said
    ]
    return [
        [labels[true], labels[said], f"{count:,}"] for count, true, said in sorted(cells)[: -MOST_IN_MATRIX - 1 : -1]
    ]


def describe_frame(frame: pl.DataFrame) -> list[Line]:
    columns = frame.get_columns()[:_MOST_COLUMNS]
    cells = list(map(_shown_cells, columns))
    numeric = [index for index, it in enumerate(columns) if it.dtype.is_numeric()]
    rest = paragraph(f"and {plural(frame.width - len(columns), 'more column')}") if frame.width > len(columns) else []
    return table(list(zip(*cells, strict=True)), [shorten(it.name) for it in columns], right=numeric) + rest


def _shown_cells(cells: pl.Series) -> list[str]:
    """Whole numbers may be labels or ids, so they stay as they are."""
    measured = cells.dtype.is_float() and not (cells == cells.round()).all()
    return ["" if cell is None else amount(cell) if measured else shorten(str(cell), 30) for cell in cells]
