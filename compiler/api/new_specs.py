"""Where a spec from `init` or `import` may be saved."""

import os
from pathlib import Path

from ..common.diagnostics import failure
from ..runs.guard import refuse_harm


def refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise failure("cannot-write", out, "this file exists, and a new spec never overwrites one")
    refuse_harm(out)
