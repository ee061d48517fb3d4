"""An input's columns and encoders to features, with `auto` resolved by column type."""

import re
from collections import defaultdict
from typing import Any

from ...common.diagnostics import Findings, Span
from ...common.wording import listing, shorten
from ...plan import ColumnType, Construct, Feature
from ...plan.facts import ColumnFacts, is_image
from ..resolve.constructs import default_use
from ..resolve.program import Input, Use
from .columns import Columns, spell_column

BLOCK_SIZE = 16
USUAL_ENCODER = {
    "number": "standardize",
    "vector": "standardize",
    "category": "one_hot",
    "text": "tf_idf",
    "date": "date_parts",
}
HOLDS = {
    "number": "numbers",
    "vector": "vectors",
    "category": "categories",
    "text": "text",
    "date": "dates",
    "index": "numbers",
    "sparse": "word counts",
}


def check_encoder_order(declared: Input, findings: Findings) -> None:
    """Every encoder gives numbers, so only the first may read anything else."""
    for before, use in zip(declared.encoders, declared.encoders[1:], strict=False):
        if "auto" in (before.name, use.name):
            message = "`auto` picks a whole chain of encoders, so it stands alone"
        elif use.entry.traits.takes != "number":
            message = f"`{use.name}` reads {HOLDS[use.entry.traits.takes]}, but `{before.name}` gives numbers"
        elif declared.encoders[0].entry.traits.gives == "sparse" and use.name != "log1p":
            message = f"only `log1p` can follow `{declared.encoders[0].name}`, whose result is mostly zeros"
        else:
            continue
        findings.error("encoder-order", use.span, message)
        declared.broken = True


def plan_features(declared: Input, read: dict[str, Span], columns: Columns, findings: Findings) -> list[Feature] | None:
    facts = [columns[name] for name in read]
    first = declared.encoders[0] if declared.encoders else None
    takes = first.entry.traits.takes if first else "number"
    if takes == "any":
        return [automatic_feature(block, declared.span) for block in like_named_blocks(facts)]
    if wrong := [column for column in facts if not _readable_as(column, takes)]:
        _report_type(declared, first, wrong, len(wrong) == len(facts), read[wrong[0].name], findings)
        return None
    encoders = [use.construct() for use in declared.encoders]
    if takes != "number":
        return [Feature([column.name], takes, encoders) for column in facts]
    together = any(use.values.get("std") == "global" for use in declared.encoders)
    scalars = all(column.type != "vector" for column in facts)
    features = []
    for block in [facts] if together and scalars else like_named_blocks(facts):
        vector = block[0].type == "vector"
        filled = any(use.name == "fill" for use in declared.encoders) or (vector and not block[0].missing)
        fill = [] if filled else [default_use("encoder", "fill", declared.span).construct()]
        features.append(Feature([it.name for it in block], "vector" if vector else "number", fill + encoders))
    return features


def like_named_blocks(facts: list[ColumnFacts]) -> list[list[ColumnFacts]]:
    """Each column alone, but for runs such as pixel0 … pixel783, which stay together."""

    def stem(column: ColumnFacts) -> str | None:
        return re.sub(r"\d+", "#", column.name) if column.type == "number" else None

    alike: dict[str | None, list[ColumnFacts]] = defaultdict(list)
    for column in facts:
        alike[stem(column)].append(column)
    blocks = []
    for column in facts:
        family = alike[stem(column)]
        if stem(column) is None or len(family) < BLOCK_SIZE:
            blocks.append([column])
        elif family[0] is column:
            blocks.append(family)
    return blocks


def share_one_scale(block: list[ColumnFacts]) -> bool:
    """True of pixels, and false of V1 … V28 measured in different units."""
    ranges = [column.high - column.low for column in block if column.high > column.low]
    widest = max(ranges, default=0)
    return len(block) >= BLOCK_SIZE and sum(size >= widest / 2 for size in ranges) >= 0.75 * len(ranges)


def automatic_feature(block: list[ColumnFacts], span: Span) -> Feature:
    def encoder(name: str, **values: Any) -> Construct:
        return default_use("encoder", name, span, **values).construct()

    column = block[0]
    if column.type == "category":
        encoders = [encoder("one_hot", min_count=1 if column.distinct <= 50 else 5)]
    elif column.type == "text":
        encoders = [encoder("tf_idf")]
    elif column.type == "date":
        encoders = [encoder("date_parts")]
    elif column.type == "vector":
        fill = [encoder("fill")] if column.missing else []
        encoders = [*fill, encoder("standardize", std="global" if is_image([column]) else "each")]
    elif share_one_scale(block):
        encoders = [encoder("fill"), encoder("standardize", std="global")]
    else:
        encoders = [encoder("fill", indicator=True), encoder("robust_scale", smooth_clip=3)]
    return Feature([it.name for it in block], column.type, encoders)


def _readable_as(column: ColumnFacts, wanted: ColumnType) -> bool:
    if wanted == "number":
        return column.type in ("number", "vector") or column.numeric or bool(column.words)
    if wanted == "text":
        return column.type in ("text", "category") or column.spelled
    return column.type != "vector" or (column.spelled and wanted == "category")


def _report_type(
    declared: Input, first: Use | None, wrong: list[ColumnFacts], all_wrong: bool, span: Span, findings: Findings
) -> None:
    column = wrong[0]
    right = USUAL_ENCODER[column.type] if all_wrong and len({it.type for it in wrong}) == 1 else "auto"
    examples = f" ({listing(map(shorten, column.examples), 3)})" if column.examples else ""
    holds = f"column `{shorten(column.name)}` holds {HOLDS[column.type]}{examples}"
    hints = [f"the same goes for {listing(spell_column(it.name) for it in wrong[1:])}"] if wrong[1:] else []
    if first is None:
        fix = declared.append_encoder(right)
        message = f"{holds}, but a layer takes numbers"
        findings.error("needs-encoder", span, message, f"add an encoder: -> {right}", *hints, fixes=[fix])
    elif column.missing == column.rows:
        message = f"`{first.name}` has nothing to read: column `{shorten(column.name)}` is empty in every row"
        findings.error("wrong-encoder", first.span, message, "leave the column out", *hints)
    else:
        message = f"`{first.name}` reads {HOLDS[first.entry.traits.takes]}, but {holds}"
        advice = f"write {right}" if all_wrong else "write auto, or give these columns an input of their own"
        findings.error("wrong-encoder", first.span, message, advice, *hints)
