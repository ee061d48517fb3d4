"""How long work says how far it is. This one says nothing; the terminal's are in `views`."""

from collections.abc import Mapping


class Progress:
    def stage(self, doing: str) -> None:
        """Work of unknown length begins."""

    def advance(self, doing: str, done: float, total: float | None) -> None:
        """Work of known length has come this far."""

    def epoch(self, record: Mapping[str, float | None], epochs: int) -> None:
        """An epoch has ended."""
