"""The geometry of the report's charts. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 54, 14, 14, 40
_MOST_POINTS = 500


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    start: float
    end: float
    whole: bool = False

    @classmethod
    def around(cls, title: str, values: Sequence[float], start: float, end: float) -> "Axis":
        low, high = min(values, default=0), max(values, default=1)
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 1
        return cls(title, low - margin, high + margin, start, end)

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """About five round numbers."""
        rough = (self.high - self.low) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = max(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough), self.whole)
        values = [count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.place(value), _label(value)) for value in values]


@dataclass(frozen=True)
class Chart:
    title: str
    height: int
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    dots: list[tuple[float, float]] = field(default_factory=list)
    best: tuple[float, int] | None = None
    width: int = WIDTH


def curve_chart(title: str, curves: dict[str, list[float]], best_epoch: int | None) -> Chart:
    height, epochs = 250, max(map(len, curves.values()))
    x = Axis("epoch", 0.6, epochs + 0.4, LEFT, WIDTH - RIGHT, whole=True)
    y = Axis.around("", [value for values in curves.values() for value in values], height - BOTTOM, TOP)
    shown = sorted({*range(0, epochs, -(-epochs // _MOST_POINTS)), epochs - 1})
    lines = {
        name: [(x.place(at + 1), y.place(values[at])) for at in shown if at < len(values)]
        for name, values in curves.items()
    }
    return Chart(title, height, x, y, lines, best=(x.place(best_epoch), best_epoch) if best_epoch else None)


def scatter_chart(title: str, actual: Sequence[float], predicted: Sequence[float | None]) -> Chart:
    height, pairs = 400, [(true, said) for true, said in zip(actual, predicted, strict=True) if said is not None]
    both = [value for pair in pairs for value in pair]
    x, y = Axis.around("actual", both, LEFT, WIDTH - RIGHT), Axis.around("predicted", both, height - BOTTOM, TOP)
    dots = [(x.place(true), y.place(said)) for true, said in pairs]
    return Chart(title, height, x, y, {"ideal": [(x.start, y.start), (x.end, y.end)]}, dots)


def _label(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / (1e3 if letter == 'k' else size):.6g}{letter}"
    return f"{value + 0:.6g}"
