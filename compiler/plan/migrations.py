"""Brings the plans that earlier releases stored up to the current format."""

from typing import Any

from .types import FORMAT_VERSION


def upgraded_plan(document: dict[str, Any]) -> dict[str, Any]:
    """A part that is missing or malformed is left for the schema to report."""
    if document["format_version"] == 1 and isinstance(data := document.get("data"), dict):
        _keep_the_split_and_spellings_of_version_1(data)
    return document | {"format_version": FORMAT_VERSION}


def _keep_the_split_and_spellings_of_version_1(data: dict[str, Any]) -> None:
    """The plan's widths, row counts and checkpoint rest on them."""
    data["copies"], data["hashed_split"] = "apart", bool(data.get("streamed"))
    if isinstance(data.get("reading"), dict):
        data["reading"]["spellings"] = "merge"
