"""What is known of Keras's named data sets, so that a spec compiles without downloading them."""

from .facts import PIXEL_RANGE, ColumnFacts, DataFacts, LabelFacts, Request
from .types import Feature

_ROWS = {"mnist": (60_000, 10_000), "fashion_mnist": (60_000, 10_000), "imdb": (25_000, 25_000)}


def known_columns(name: str) -> dict[str, ColumnFacts]:
    rows = _ROWS[name][0]
    if name == "imdb":
        content, classes = ColumnFacts("text", "text", rows, rows), 2
    else:
        content, classes = ColumnFacts("image", "vector", rows, rows, 0, 784, *PIXEL_RANGE, 80, whole=True), 10
    examples = tuple(map(str, range(classes)))
    label = ColumnFacts("label", "number", rows, classes, high=classes - 1, spread=1, whole=True, examples=examples)
    return {content.name: content, "label": label}


def known_facts(request: Request) -> DataFacts:
    """Rows in another file are not counted, and classes are taken as equal in size. A run measures both."""
    data = request.data
    assert data.source is not None
    columns = known_columns(data.source)
    train, own_test = _ROWS[data.source]
    test = min(train, data.test.rows_of(train))
    validation = min(train - test, data.validation.rows_of(train - test))
    rows = {"train": train - test - validation, "validation": validation, "test": test}
    member_rows = 0
    if data.bagged:
        rows["train"] = rows["validation"] = train - test
        member_rows = rows["train"] - rows["train"] // int(data.validation.size)
    if data.test.kind == "source":
        rows["test"] = own_test
    classes = columns["label"].examples
    counts = {part: -(-count // len(classes)) for part, count in rows.items()}
    widths = {
        name: [_width(it, columns[it.columns[0]]) for it in features] for name, features in request.features.items()
    }
    index_counts = {
        name: sum(min(columns[it.columns[0]].distinct, it.encoders[0].integer("max_tokens")) + 1 for it in features)
        for name, features in request.features.items()
        if [encoder.name for encoder in features[0].encoders] == ["ordinal"]
    }
    labels = {"label": [LabelFacts(label, counts) for label in classes]}
    return DataFacts(rows, widths, index_counts, labels, member_rows=member_rows)


def _width(feature: Feature, column: ColumnFacts) -> int:
    width = column.width
    for encoder in feature.encoders:
        if encoder.name == "one_hot":
            width = min(column.distinct, encoder.integer("max_tokens") + 1)
        elif "max_tokens" in encoder.arguments and feature.type == "text":
            width = encoder.integer("max_tokens")
        elif encoder.name == "piecewise_linear":
            width *= encoder.integer("bins")
    return width
