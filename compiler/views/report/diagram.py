"""The network as an SVG picture: single units for a small one, and boxes for any other."""

from collections import defaultdict
from dataclasses import dataclass

from rich.cells import cell_len

from ...common.wording import plural, shorten
from ...plan import Plan
from ...plan.layer_kinds import kind_of
from ..constructs import spell_layer, tensor_names
from .html import render

_MOST_UNITS = 10
_MOST_COLUMNS = 6
_UNIT_GAP, _COLUMN_GAP = 44, 170
_BOX_HEIGHT, _ROW_GAP, _BOX_GAP, _MARGIN, _LETTER = 44, 22, 18, 14, 7.3


@dataclass
class _Box:
    title: str
    detail: str
    kind: str
    rank: int
    x: float = 0

    @property
    def width(self) -> float:
        return 24 + max(120, _LETTER * cell_len(self.title), 0.84 * _LETTER * cell_len(self.detail))

    @property
    def y(self) -> float:
        return _MARGIN + self.rank * (_BOX_HEIGHT + _ROW_GAP)


def diagram(plan: Plan) -> str:
    model = plan.model
    names = [model.inputs[0].keras_name, *(layer.keras_name for layer in model.layers)]
    in_line = len(model.inputs) == len(model.outputs) == 1 and [it.inputs for it in model.layers] == [
        [it] for it in names[:-1]
    ]
    others = [it for it in model.layers if not kind_of(it.layer.name).is_dense]
    plain = all(not it.parameters and kind_of(it.layer.name).keeps_width for it in others)
    dense = len(model.layers) - len(others)
    small = (
        max(model.widths.values()) <= _MOST_UNITS and dense < _MOST_COLUMNS and len(model.layers) < 3 * _MOST_COLUMNS
    )
    return _units(plan) if in_line and plain and small and plan.train.members == 1 else _boxes(plan)


def _units(plan: Plan) -> str:
    (declared,), (output,) = plan.model.inputs, plan.model.outputs
    columns = [(declared.width, [shorten(declared.name, 20), plural(declared.width, "input")])]
    for layer in plan.model.layers:
        if kind_of(layer.layer.name).is_dense:
            columns.append(
                (layer.width, [shorten(spell_layer(layer.layer), 22), plural(layer.parameters, "parameter")])
            )
        else:
            columns[-1][1].append(shorten(spell_layer(layer.layer), 22))
    columns[-1][1].append(f"→ {shorten(output.name, 20)}")
    tallest = max(units for units, _ in columns)
    places = [
        [
            (_COLUMN_GAP * (index + 0.5), _MARGIN + _UNIT_GAP * (unit + 0.5 + (tallest - units) / 2))
            for unit in range(units)
        ]
        for index, (units, _) in enumerate(columns)
    ]
    floor, captions = _MARGIN + _UNIT_GAP * tallest + 20, [lines for _, lines in columns]
    height = floor + 17 * max(map(len, captions))
    return render(
        "diagram.svg", units=places, captions=captions, floor=floor, width=_COLUMN_GAP * len(columns), height=height
    )


def _boxes(plan: Plan) -> str:
    model, shown = plan.model, tensor_names(plan.model)
    ends = {output.layer for output in model.outputs}
    boxes = {it.keras_name: _Box(shorten(it.name, 30), f"input · {it.width:,} wide", "input", 0) for it in model.inputs}
    for layer in model.layers:
        named = f"{shorten(shown[layer.keras_name], 30)} · " if layer.tensor or layer.keras_name in ends else ""
        counted = f" · {plural(layer.parameters, 'parameter')}" if layer.parameters else ""
        kind = "output" if layer.keras_name in ends else "weighted" if layer.parameters else "plain"
        rank = 1 + max(boxes[name].rank for name in layer.inputs)
        boxes[layer.keras_name] = _Box(
            shorten(spell_layer(layer.layer), 34), f"{named}{layer.width:,} wide{counted}", kind, rank
        )
    for name in ends - {name for layer in model.layers for name in layer.inputs}:
        boxes[name].rank = max(box.rank for box in boxes.values())
    edges = [(boxes[name], boxes[layer.keras_name]) for layer in model.layers for name in layer.inputs]
    rows: dict[int, list[_Box]] = defaultdict(list)
    for box in boxes.values():
        rows[box.rank].append(box)
    reach = {rank: _spread(row) for rank, row in rows.items()}
    paths, half = [], max(reach.values())
    for number, (source, target) in enumerate(edges):
        beside = max((reach[rank] for rank in range(source.rank + 1, target.rank)), default=0)
        lane = beside and beside + 14 + 3 * min(target.rank - source.rank, 12) + number % 2 * 4
        paths.append(_path(source, target, -lane if source.x < 0 else lane))
        half = max(half, lane)
    bottom = max(box.y for box in boxes.values()) + _BOX_HEIGHT
    note = f"one of {plan.train.members} members, whose outputs are averaged" if plan.train.members > 1 else ""
    half = max(half, 3.4 * len(note)) + _MARGIN
    return render(
        "diagram.svg",
        units=None,
        boxes=boxes.values(),
        paths=paths,
        note=note,
        box_height=_BOX_HEIGHT,
        width=2 * half,
        height=bottom + _MARGIN + (20 if note else 0),
    )


def _spread(row: list[_Box]) -> float:
    """Centres a row on x = 0, and gives how far it reaches to each side."""
    reach = (sum(box.width for box in row) + _BOX_GAP * (len(row) - 1)) / 2
    left = -reach
    for box in row:
        box.x, left = left + box.width / 2, left + box.width + _BOX_GAP
    return reach


def _path(source: _Box, target: _Box, lane: float) -> str:
    """An edge that skips rows goes round them, down the lane."""
    top, bottom, bend = source.y + _BOX_HEIGHT, target.y, _ROW_GAP * 0.7
    if not lane:
        return (
            f"M{source.x:.0f} {top}C{source.x:.0f} {top + bend} {target.x:.0f} {bottom - bend} {target.x:.0f} {bottom}"
        )
    start, end = (box.x + (box.width / 3 if lane > 0 else -box.width / 3) for box in (source, target))
    return (
        f"M{start:.0f} {top}C{start:.0f} {top + bend} {lane:.0f} {top} {lane:.0f} {top + _ROW_GAP + 8}"
        f"V{bottom - _ROW_GAP - 8}C{lane:.0f} {bottom} {end:.0f} {bottom - bend} {end:.0f} {bottom}"
    )
