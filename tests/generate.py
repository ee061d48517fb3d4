"""Writes the files that are generated from the source. Tests fail when one is out of date.

python tests/generate.py
"""

from pathlib import Path

from mlpspec.plan.document import json_text, plan_schema
from mlpspec.views.reference import reference_page
from mlpspec.views.terminal.explanations import diagnostics_page

GENERATED = {
    "grammar/plan.schema.json": lambda: json_text(plan_schema()),
    "docs/reference.md": reference_page,
    "docs/diagnostics.md": diagnostics_page,
}

if __name__ == "__main__":
    for name, text in GENERATED.items():
        (Path(__file__).parent.parent / name).write_text(text(), encoding="utf-8")
