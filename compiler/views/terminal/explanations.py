"""Explanations of diagnostic codes, for `mlp explain` and for the docs."""

from ...language.explanations import CHECK, Example, explanations
from .text import Line, Styled, heading, paragraph, table


def explain(code: str) -> list[Line]:
    explained = explanations()[code]
    lines = [
        [Styled(f"{explained.severity}[{code}]", "bold")],
        [],
        *paragraph(" ".join(explained.why.split()), indent=0),
    ]
    for title, example in (("Wrong", explained.example(False)), ("Right", explained.example(True))):
        lines += heading(title) + [[Styled(f"  {line}")] for line in _example(example).splitlines()]
    if explained.severity == "warning":
        lines += [[], *paragraph(f"If it is meant, write `# allow: {code}` above the statement.", indent=0)]
    return lines


def list_codes() -> list[Line]:
    return table(
        [[code, it.severity, " ".join(it.why.split()).partition(". ")[0]] for code, it in explanations().items()]
    )


def diagnostics_page() -> str:
    lines = ["# Diagnostics", "", "Generated from `grammar/diagnostics.toml`. `mlp explain CODE` prints the same."]
    for code, explained in explanations().items():
        lines += ["", f"## {code}", "", f"{explained.severity.capitalize()}. {explained.why.strip()}"]
        for title, example in (("Wrong", explained.example(False)), ("Right", explained.example(True))):
            lines += ["", f"{title}:", "", "```text", _example(example), "```"]
    return "\n".join(lines) + "\n"


def _example(example: Example) -> str:
    parts = [f"# {name}\n{_head(text)}" for name, text in example.files.items()]
    if example.spec:
        parts.append(example.spec.strip())
    if example.command != CHECK:
        parts.append(f"$ {example.command}")
    return "\n\n".join(parts)


def _head(text: str) -> str:
    lines = text.strip().splitlines()
    return "\n".join(lines if len(lines) <= 7 else [*lines[:5], "…"])
