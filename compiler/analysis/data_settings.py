"""The `data` block to a data plan."""

import os.path

from ..diagnostics import Findings
from ..plan import DataPlan, Reading, Split
from ..plan.named_sets import is_named_set
from .program import Use


def plan_data(data: Use, folder: str, working_folder: str, replacement: str | None, findings: Findings) -> DataPlan:
    """Paths in the spec start at its folder; those from the command line start at the working folder."""

    def path(setting: str) -> str:
        given_as_option = data.span_of(setting).source.name.startswith("--set")
        return _absolute(data[setting], working_folder if given_as_option else folder)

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
        size = value["size"] if isinstance(value, Use) else value
        if size >= 1 and (size != int(size) or "%" in data.span_of(setting).text):
            message = f"`{setting}` must be a percentage below 100%, or a whole number of rows"
            findings.error("out-of-range", data.span_of(setting), message)
            data.failed.add(setting)
        if isinstance(value, Use):
            return Split("first" if value.name == "first" else "last", size)
        return Split("random", size)

    source = data["source"]
    if replacement is not None:
        source = replacement if is_named_set(replacement) else _absolute(replacement, working_folder)
    elif source is not None and not is_named_set(source):
        source = path("source")
    return DataPlan(source, plan_reading(data, findings), split("validation"), split("test"), None, None, {})


def plan_reading(data: Use, findings: Findings) -> Reading:
    try:
        "".encode(data["encoding"])
    except (LookupError, ValueError):
        findings.error(
            "unknown-name",
            data.span_of("encoding"),
            f"there is no text encoding called `{data['encoding']}`",
            'common ones are "utf-8", "utf-16", "cp1252" (Western Windows), "cp949" and "shift_jis"',
        )
        data.failed.add("encoding")
    settings = {name: data[name] for name in Reading.__struct_fields__}
    settings["missing"] = tuple(map(str, data["missing"]))
    return Reading(**settings)


def _absolute(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))  # noqa: PTH111, PTH118
