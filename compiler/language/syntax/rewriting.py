"""Changes values in a spec's text, and keeps everything else."""

from collections.abc import Mapping

from ...common.diagnostics import Findings, Source
from . import tree
from .formatter import format_spec
from .parser import parse


def with_values(source: Source, values: Mapping[str, str]) -> str:
    """A key is a `let`'s name, or a setting such as train.epochs. A setting that the spec lacks is added."""
    for key, value in values.items():
        spec, text = parse(source, Findings()), source.text
        block_name, _, name = key.rpartition(".")
        block = next((it for it in spec.items if isinstance(it, tree.Block) and it.name.text == block_name), None)
        candidates = (
            block.statements if block else [it for it in spec.items if isinstance(it, tree.Let) and not block_name]
        )
        old = next((it.value for it in candidates if it.name.text == name), None)
        if old:
            text = text[: old.span.start] + value + text[old.span.end :]
        elif block:
            text = f"{text[: block.span.end - 1].rstrip()}\n{name} = {value}\n{text[block.span.end - 1 :]}"
        else:
            text += f"\n{block_name} {{ {name} = {value} }}\n"
        source = Source(source.name, text)
    return format_spec(source)
