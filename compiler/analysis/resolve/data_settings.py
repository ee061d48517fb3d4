"""The `data` block to a data plan."""

import os.path
from collections.abc import Mapping
from typing import Any, Literal, cast

from msgspec.structs import replace

from ...common.diagnostics import Findings, MlpError, Source, Span
from ...common.wording import shorten
from ...language.syntax import tree
from ...plan import DataPlan, Reading, Split
from ...plan.date_formats import date_pattern
from ...plan.origins import Files, NamedSet, origin_of
from .program import Program, Use
from .spelling import report_unknown
from .statements import resolve


def plan_data(
    program: Program, folder: str, working_folder: str, replacement: str | None, findings: Findings
) -> DataPlan:
    """Paths in the spec start at its folder; those from the command line start at the working folder."""
    data = program.data

    def path(setting: str) -> str:
        given_as_option = data.span_of(setting).source.name.startswith("--set")
        if not data.text(setting).isprintable() and "\\" in data.span_of(setting).text:
            message = "in a string, \\n and \\t are a line break and a tab"
            findings.error("missing-file", data.span_of(setting), message, "write the path with / between its folders")
            data.failed.add(setting)
        return _absolute(data.text(setting), working_folder if given_as_option else folder)

    def split(setting: str) -> Split:
        value = data[setting]
        if value is None:
            return Split("source" if setting == "test" and setting not in data.spans else "none")
        if isinstance(value, str):
            if replacement is not None and not data.span_of(setting).source.name.startswith("--set"):
                findings.warning(
                    "stale-split-file",
                    data.span_of(setting),
                    f"--data replaced `source`, but `{setting}` still reads this file",
                    f"replace it too, with --set data.{setting}=…",
                )
            return Split("file", path=path(setting))
        if isinstance(value, Use) and value.name == "folds":
            return _folds(program, setting, findings)
        size = value.number("size") if isinstance(value, Use) else data.number(setting)
        if size >= 1 and (size != int(size) or "%" in data.span_of(setting).text):
            message = f"`{setting}` must be a percentage below 100%, or a whole number of rows"
            findings.error("out-of-range", data.span_of(setting), message)
            data.failed.add(setting)
        if isinstance(value, Use):
            return Split("first" if value.name == "first" else "last", size)
        return Split("random", size)

    source = data.optional("source", str)
    if replacement is not None:
        source = _absolute(replacement, working_folder) if isinstance(origin_of(replacement), Files) else replacement
    elif source is not None and not isinstance(origin_of(source), NamedSet):
        source = path("source")
    reading = plan_reading(data, findings)
    copies = cast(Literal["together", "apart"], data["copies"])
    return DataPlan(source, reading, split("validation"), split("test"), None, None, {}, copies=copies)


def _folds(program: Program, setting: str, findings: Findings) -> Split:
    span, members = program.data.span_of(setting), program.train.integer("members")
    if setting == "validation" and members > 1:
        return Split("folds", members)
    if setting == "test":
        findings.error("cannot-bag", span, "`folds` is only for `validation`", "to cross-validate, pass --folds 5")
    elif "members" not in program.train.failed:
        message = "`folds` gives each member a fold of its own, so it needs several members"
        findings.error("cannot-bag", span, message, "write members = 8 in train { }, or validation = 10% for one model")
    program.data.failed.add(setting)
    return Split("none")


def reading_with(reading: Reading, overrides: Mapping[str, str]) -> Reading:
    """Applies `--set data.encoding=…` and the like, for commands that have no spec."""
    findings = Findings()
    known = [f"data.{name}" for name in Reading.__struct_fields__]
    for key in overrides.keys() - set(known):
        span = Span(Source("--set", key), 0, len(key))
        report_unknown(findings, "unknown-name", span, key, f"`{shorten(key)}` is no setting for reading a file", known)
    given = {key: value for key, value in overrides.items() if key in known}
    if given:
        empty = tree.Spec(Source("--set", ""), [], whole=False)
        changed = plan_reading(resolve(empty, given, findings).data, findings)
        reading = replace(reading, **{name: getattr(changed, name) for name in (key[5:] for key in given)})
    if findings.failed:
        raise MlpError(findings.in_source_order())
    return reading


def plan_reading(data: Use, findings: Findings) -> Reading:
    try:
        "".encode(data.text("encoding"))
    except (LookupError, ValueError):
        findings.error(
            "unknown-name",
            data.span_of("encoding"),
            f"there is no text encoding called `{data.text('encoding')}`",
            'common ones are "utf-8", "utf-16", "cp1252" (Western Windows), "cp949" and "shift_jis"',
        )
        data.failed.add("encoding")
    try:
        date_pattern(data.optional("date_format", str) or "%Y")
    except ValueError as error:
        findings.error("bad-date", data.span_of("date_format"), f"this `date_format` cannot be used: {error}")
        data.failed.add("date_format")
    settings: dict[str, Any] = {name: data[name] for name in Reading.__struct_fields__}
    settings["missing"] = tuple(map(str, data.listed("missing", object)))
    settings["names"] = tuple(data.listed("names", str))
    if data["header_row"] is None and "header_row" in data.spans:
        settings["header_row"] = 0
    return Reading(**settings)


def _absolute(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))  # noqa: PTH111, PTH118
