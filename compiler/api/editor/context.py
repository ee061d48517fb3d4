"""What may stand at a place in a spec, read from the words before it. The text need not parse."""

from dataclasses import dataclass, field

from ...language import catalogue
from ...language.catalogue import Entry, Schema
from ...language.syntax.language import CLOSERS, KEYWORDS, Lexeme, lexemes


@dataclass
class Frame:
    """A block, a call or a list that is open."""

    entry: Entry | None = None
    parameter: str | None = None
    position: int = 0
    given: set[str] = field(default_factory=set)
    items: Schema | None = None
    """What a list holds."""
    merges: bool = False

    @property
    def schema(self) -> Schema:
        """That of the value being written."""
        if self.items is not None or self.entry is None:
            return self.items or {}
        names = list(self.entry.parameters)
        by_position = names[self.position] if self.position < len(names) and not self.given else ""
        return self.entry.parameters.get(self.parameter or ("" if self.entry.kind == "settings" else by_position), {})


@dataclass
class Context:
    block: str | None = None
    statement: str = ""
    """`let`, `input`, `output`, or empty for an assignment."""
    frames: list[Frame] = field(default_factory=lambda: [Frame()])
    previous: str = ""
    assigned: bool = False

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def kinds(self) -> list[str]:
        """The kinds of construct that fit here, likeliest first."""
        schema = self.frame.schema
        if kind := schema.get("x-kind") or schema.get("items", {}).get("x-kind"):
            return [kind]
        if self.previous == "->" or schema.get("x-form") == "chain":
            return ["encoder", "layer"] if self.statement in ("input", "let") and len(self.frames) == 1 else ["layer"]
        if len(self.frames) > 1 and not self.frame.merges:
            return (
                ["activation"] if self.frame.entry and self.frame.entry.name == "dense" and not self.frame.given else []
            )
        if self.statement == "let":
            return ["layer", "optimizer", "schedule", "initializer", "regularizer", "encoder", "loss"]
        return {"model": ["selection" if self.statement == "input" else "merge"], "tune": ["search"]}.get(
            self.block or "", []
        )

    def entry_named(self, name: str) -> Entry | None:
        kinds = [*self.kinds(), *catalogue.KINDS]
        return next((catalogue.entry(kind, name) for kind in kinds if name in catalogue.entries(kind)), None)


def context_at(text: str, offset: int) -> Context:
    words = [word for word in lexemes(text[:offset]) if word.kind != "comment"]
    context, called = Context(), None
    for index, word in enumerate(words):
        before = words[index - 1] if index else Lexeme("", "", 0)
        if word.text in ("{", "}"):
            block = before.text if word.text == "{" else None
            context = Context(block, frames=[Frame(catalogue.entries("settings").get(block or ""))])
        elif word.text in KEYWORDS and len(context.frames) == 1 and before.text not in ("=", "->", *KEYWORDS):
            context.statement, context.assigned = word.text, False
        elif word.text == "=":
            _assign(context, before.text)
        elif word.text == "(":
            options = context.statement == "output" and not context.assigned and len(context.frames) == 1
            entry = catalogue.entry("settings", "output") if options else called
            context.frames.append(Frame(entry, merges=entry is not None and entry.kind == "merge"))
        elif word.text == "[":
            outer = context.frame.schema
            columns = context.statement == "input" and context.assigned and len(context.frames) == 1
            context.frames.append(Frame(items={"x-form": "columns"} if columns else outer.get("items", outer)))
        elif word.text in CLOSERS and len(context.frames) > 1:
            context.frames.pop()
        elif word.text == ",":
            context.frame.parameter, context.frame.position = None, context.frame.position + 1
        called = (
            context.entry_named(word.text)
            if word.kind == "name" and text[word.end : word.end + 9].lstrip().startswith("(")
            else None
        )
        context.previous = word.text
    return context


def _assign(context: Context, name: str) -> None:
    context.frame.parameter = name
    context.frame.given.add(name)
    if len(context.frames) == 1:
        context.statement, context.assigned = "" if context.assigned else context.statement, True


def word_at(text: str, offset: int) -> Lexeme | None:
    """The name, string or comment that the offset is in, or just after."""
    line_start = max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1
    for word in lexemes(text, line_start):
        if word.start > offset:
            break
        if offset <= word.end and word.kind in ("name", "string", "comment"):
            return word
    return None
