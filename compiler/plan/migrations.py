"""Brings the plans that earlier releases stored up to the current format."""

import re
from contextlib import suppress
from typing import Any

from .types import FORMAT_VERSION

_KERAS_THRESHOLDS = 200


def upgraded_plan(document: dict[str, Any]) -> dict[str, Any]:
    """A part that is missing or malformed is left for the schema to report."""
    if document["format_version"] == 1 and isinstance(data := document.get("data"), dict):
        _keep_the_split_and_spellings_of_version_1(data)
    if document["format_version"] == 1:
        with suppress(AttributeError, KeyError, TypeError):
            _make_default_thresholds_exact(document)
        with suppress(KeyError, TypeError):
            _keep_muon_on_the_outputs(document["train"]["optimizer"])
        with suppress(KeyError, TypeError):
            _keep_text_to_single_words(document["model"]["inputs"])
    return document | {"format_version": FORMAT_VERSION}


def _keep_the_split_and_spellings_of_version_1(data: dict[str, Any]) -> None:
    """The plan's widths, row counts and checkpoint rest on them."""
    data["copies"], data["hashed_split"] = "apart", bool(data.get("streamed"))
    if isinstance(data.get("reading"), dict):
        data["reading"]["spellings"] = "merge"


def _keep_muon_on_the_outputs(optimizer: dict[str, Any]) -> None:
    """The checkpoint has no AdamW state for them."""
    if optimizer["name"] == "muon":
        optimizer["arguments"]["exclude_outputs"] = False


def _keep_text_to_single_words(inputs: list[dict[str, Any]]) -> None:
    for feature in (it for declared in inputs for it in declared["features"] if it["type"] == "text"):
        for encoder in feature["encoders"][:1]:
            encoder["arguments"] |= {"ngrams": 1, "letters": None}


def _make_default_thresholds_exact(document: dict[str, Any]) -> None:
    """The score that early stopping watches stays as it was, since it is compared with that of earlier epochs."""
    spec, train, outputs = document["spec"], document["train"], document["model"]["outputs"]
    written = "\n".join([spec["text"], *spec["overrides"].values()])
    watched = None if train["patience"] is None else train["monitor"].removeprefix("val_")
    for output in outputs:
        for named in output["metrics"]:
            name, arguments = named["metric"]["name"], named["metric"]["arguments"]
            if (
                arguments.get("num_thresholds") == _KERAS_THRESHOLDS
                and watched not in (named["name"], f"{output['name']}/{named['name']}")
                and _most_arguments(name, written) < len(arguments)
            ):
                arguments["num_thresholds"] = None


def _most_arguments(construct: str, text: str) -> int:
    calls = re.findall(rf"\b{re.escape(construct)}\s*\(([^)]*)", text)
    return max((sum(bool(argument.strip()) for argument in call.split(",")) for call in calls), default=0)
