"""Notes on what was left out or guessed."""

import sys
from collections.abc import Iterable


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
