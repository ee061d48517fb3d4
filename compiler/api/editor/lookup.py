"""What the word under the cursor is: its description, and where it is defined."""

from ...analysis.resolve.program import Input
from ...common.diagnostics import MlpError, Span
from ...common.wording import listing, plural, shorten
from ...language.syntax import tree
from ...language.syntax.language import Lexeme
from ...language.syntax.strings import unquote
from ...pipeline import Compilation
from ...plan.names import ColumnFinder
from ...views.reference import describe_entry, describe_values
from .context import Context, context_at, word_at


def definition(compilation: Compilation, offset: int) -> Span | None:
    text = compilation.job.source.text
    word = word_at(text, offset)
    if word is None or word.kind != "name":
        return None
    context = context_at(text, word.start)
    if _names_an_argument(context, word, text) or _names_a_column(context) or text[word.end :].lstrip().startswith("("):
        return None
    found = _defining(compilation, word.text)
    return found.name.span if found else None


def hover(compilation: Compilation, offset: int) -> tuple[Lexeme, str] | None:
    text = compilation.job.source.text
    word = word_at(text, offset)
    if word is None or word.kind == "comment":
        return None
    context = context_at(text, word.start)
    if _names_an_argument(context, word, text) and context.frame.entry:
        schema = context.frame.entry.parameters.get(word.text)
        parts = [f"`{word.text}`: {describe_values(schema)}", schema["description"]] if schema else []
    elif word.kind == "string" or _names_a_column(context):
        parts = _column(compilation, unquote(word.text) if word.kind == "string" else word.text)
    elif definition(compilation, offset):
        parts = _defined(compilation, word.text)
    else:
        entry = context.entry_named(word.text)
        parts = [f"`{entry.name}`", *_layers_at(compilation, word), describe_entry(entry)] if entry else []
    return (word, "\n\n".join(parts)) if parts else None


def _names_an_argument(context: Context, word: Lexeme, text: str) -> bool:
    return context.frame.entry is not None and text[word.end : word.end + 20].lstrip().startswith("=")


def _names_a_column(context: Context) -> bool:
    outermost = len(context.frames) == 1
    reads = outermost and context.statement == "input" and context.previous == "="
    return (
        reads
        or (outermost and context.previous == "output")
        or context.frame.schema.get("x-form") in ("column", "columns")
    )


def _defining(compilation: Compilation, name: str) -> tree.Let | tree.Statement | None:
    for item in compilation.spec.items:
        statements = [item] if isinstance(item, tree.Let) else item.statements if item.name.text == "model" else []
        for statement in statements:
            if statement.name.text == name and not isinstance(statement, tree.Output):
                return statement
    return None


def _defined(compilation: Compilation, name: str) -> list[str]:
    statement = _defining(compilation, name)
    if isinstance(statement, tree.Let):
        return [f"```mlp\n{statement.span.text.replace('`', chr(39))}\n```"]
    tensor = compilation.draft.program.graph.names.get(name)
    width = compilation.sized.shapes.widths.get(tensor) if tensor else None
    return [f"{'input' if isinstance(tensor, Input) else 'tensor'} `{name}`: shape (batch, {width or '?'})"]


def _column(compilation: Compilation, written: str) -> list[str]:
    columns = compilation.draft.columns or {}
    if (name := ColumnFinder(columns).find(written)) is None:
        return []
    try:
        column = columns[name]
    except MlpError:
        return []
    values = (
        f"from {column.low:g} to {column.high:g}"
        if column.type in ("number", "vector")
        else listing(map(_code, column.examples), 5)
    )
    return [
        f"column {_code(name)}: {column.type}, {values}",
        f"{plural(column.distinct, 'distinct value')}, {column.missing:,} missing",
    ]


def _code(text: str) -> str:
    """The data's text must not become a link or an image."""
    return f"`{shorten(text).replace('`', chr(39))}`"


def _layers_at(compilation: Compilation, word: Lexeme) -> list[str]:
    """`repeat` and `let` can make many layers from one place."""
    shapes, said = compilation.sized.shapes, []
    for node in compilation.draft.program.graph.nodes:
        if node.span.start == word.start and node.use and node in shapes.widths and node.inputs[0] in shapes.widths:
            said.append(
                f"(batch, {shapes.widths[node.inputs[0]]}) → (batch, {shapes.widths[node]}), "
                f"{plural(shapes.parameters(node), 'parameter')}"
            )
    return [
        line + (f", {said.count(line)} times" if said.count(line) > 1 else "") for line in list(dict.fromkeys(said))[:5]
    ]
