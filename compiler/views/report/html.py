"""Fills in the templates. Every value is escaped, so users' text stays text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...common.wording import duration, figure, plural


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mlpspec.views.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "plural": plural, "duration": duration, "thousands": "{:,}".format}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
