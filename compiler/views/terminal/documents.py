"""What `--json` prints."""

from ...plan.document import json_text


def print_json(document: object) -> None:
    print(json_text(document), end="", flush=True)
