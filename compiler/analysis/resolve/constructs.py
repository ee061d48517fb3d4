"""Checks a call against the catalogue: its name, its arguments and their values."""

from collections.abc import Sequence
from typing import Any

from ...common.diagnostics import Fix, Span
from ...common.wording import plural, shorten
from ...language import argument_checks as expectations
from ...language import catalogue
from ...language.catalogue import Entry, Schema
from ...language.syntax import tree
from .other_libraries import advice_on_argument, report_foreign_layer
from .program import ColumnRef, Use
from .scope import Reported, Scope, report_duplicate
from .spelling import guess, report_unknown

LITERALS = {"true": True, "false": False, "none": None}


def name_of(expression: tree.Expression) -> tree.Name | None:
    """The construct that a call or a bare name asks for."""
    if isinstance(expression, tree.Call):
        return expression.name
    return expression if isinstance(expression, tree.Name) else None


def default_use(kind: str, name: str, span: Span, **values: Any) -> Use:
    entry = catalogue.entry(kind, name)
    defaults = {key: _default(schema, span) for key, schema in entry.parameters.items()}
    return Use(entry, span, name, defaults | values)


def _default(schema: Schema, span: Span) -> Any:
    value = schema.get("default")
    return default_use(schema["x-kind"], value["name"], span) if isinstance(value, dict) else value


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return {} if isinstance(value, Use) else value.name if isinstance(value, ColumnRef) else value


class Checker:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.findings = scope.findings
        self._checked: dict[tuple[Span, str], Use | None] = {}

    def use(self, expression: tree.Expression, kind: str) -> Use:
        """An expression as a construct of the given kind. A `let` that is used often is checked once."""
        expression = self.scope.follow(expression)
        key = (expression.span, kind)
        if key not in self._checked:
            self._checked[key] = None
            try:
                self._checked[key] = self._use(expression, kind)
            except Reported:
                self.scope.mark_used(expression)
        if (use := self._checked[key]) is None:
            raise Reported
        return use

    def _use(self, expression: tree.Expression, kind: str) -> Use:
        known = catalogue.entries(kind)
        if isinstance(expression, tree.String):
            raise self._quoted(expression, kind)
        if (name := name_of(expression)) is None:
            found = shorten(expression.span.text)
            self.findings.error("wrong-type", expression.span, f"expected {expectations.noun(kind)}, found `{found}`")
            raise Reported
        arguments = expression.arguments if isinstance(expression, tree.Call) else []
        if name.text not in known:
            raise self._unknown(name, kind, expression)
        use = self.apply(known[name.text], arguments, expression.span, name.text)
        if any("default" not in use.entry.parameters[argument] for argument in use.failed):
            raise Reported
        return use

    def apply(self, entry: Entry, arguments: Sequence[tree.Argument], span: Span, written: str) -> Use:
        use = default_use(entry.kind, entry.name, span)
        use.written = written
        positions = list(entry.parameters)
        doubted: set[str] = set()
        for argument in arguments:
            parameter = self._parameter(use, argument, positions)
            if parameter is None:
                self.scope.mark_used(argument.value)
                best = guess(argument.name.text, entry.parameters) if argument.name else None
                doubted |= {best.name} if best else set() if entry.kind == "settings" else entry.parameters.keys()
                continue
            use.spans[parameter] = argument.value.span
            try:
                use.values[parameter] = self._checked_value(entry, parameter, argument.value)
            except Reported:
                self.scope.mark_used(argument.value)
                use.failed.add(parameter)
        unset = [parameter for parameter in entry.parameters if parameter not in use.spans]
        for parameter in unset:
            if parameter in doubted:
                use.failed.add(parameter)
            elif "default" not in entry.parameters[parameter]:
                use.failed.add(parameter)
                hint = f"`{parameter}`: {entry.parameters[parameter]['description']}"
                self.findings.error("missing-argument", span, f"`{written}` needs `{parameter}`", hint)
        self._check_order(use)
        return use

    def _parameter(self, use: Use, argument: tree.Argument, positions: list[str]) -> str | None:
        if argument.name is None:
            return self._positional(use, argument, positions)
        positions.clear()
        name = argument.name.text
        if name in use.spans:
            report_duplicate(self.findings, argument.name, use.spans[name])
            return None
        if name in use.entry.parameters:
            return name
        self._unknown_argument(use, argument, argument.name)
        return None

    def _positional(self, use: Use, argument: tree.Argument, positions: list[str]) -> str | None:
        if not positions or use.entry.kind == "settings":
            most = len(use.entry.parameters)
            if use.entry.kind == "settings" or len(use.spans) < most:
                message = "this argument needs a name, as in `name = value`"
            else:
                message = f"`{use.written}` takes {plural(most, 'argument') if most else 'no arguments'}"
            self.findings.error("extra-argument", argument.span, message)
            return None
        if positions[0] == "units" and self._is(argument.value, "activation"):
            positions.pop(0)
        return positions.pop(0)

    def _is(self, expression: tree.Expression, kind: str) -> bool:
        try:
            name = name_of(self.scope.follow(expression))
        except Reported:
            return False
        return name is not None and name.text in catalogue.entries(kind)

    def _checked_value(self, entry: Entry, parameter: str, expression: tree.Expression) -> Any:
        schema = entry.parameters[parameter]
        value = self._value(expression, schema)
        if schema.get("x-form") == "chain":
            return value
        if problem := expectations.complaint(entry, parameter, _as_json(value)):
            code, words = problem
            text, found = shorten(expression.span.text), _as_json(value)
            if isinstance(expression, tree.Name) and expression.text in self.scope.lets:
                text = shorten(self.scope.follow(expression).span.text)
            shown = f"{found:g}" if isinstance(found, float) and not text[0].isdigit() else text
            self.findings.error(code, expression.span, f"`{parameter}` {words}, not `{shown}`")
            raise Reported
        return value

    def _value(self, expression: tree.Expression, schema: Schema) -> Any:
        form, kind, types = schema.get("x-form"), schema.get("x-kind"), expectations.types_of(schema)
        if form == "chain":
            return expression
        if form in ("column", "columns"):
            if isinstance(expression, tree.Name) and expression.text == "none":
                return None
            return self.columns(expression) if form == "columns" else self._column(expression)
        written, expression = expression, self.scope.follow(expression)
        match expression:
            case tree.Name(text=word) if word in LITERALS:
                return LITERALS[word]
            case tree.Name(text=word) if form == "word" or word in expectations.words_of(schema):
                return word
            case tree.List(items=items):
                nested = "array" not in types
                return [] if nested else [self._value(item, schema.get("items", {})) for item in items]
            case tree.Name() | tree.Call() | tree.String() if "x-kind" in schema.get("items", {}):
                return [self._value(expression, schema["items"])]
            case tree.Name(text=word) if not self._is(expression, kind or "split") and (
                not kind or "number" in types or word.lower() in LITERALS
            ):
                raise self._unknown_word(expression, schema)
            case tree.String(text=text) if types == ["boolean"] and text.lower() in LITERALS:
                self.findings.withdraw("wrong-quotes", expression.span)
                fix = Fix(expression.span, text.lower())
                self.findings.error("quoted-name", expression.span, f"write {text.lower()} with no quotes", fixes=[fix])
                raise Reported
            case tree.String(text=text) if not kind or "string" in types:
                return text
            case tree.Name() | tree.Call() | tree.String() if kind:
                return self.use(expression, kind)
            case tree.Name() | tree.Call() | tree.Chain():
                message = f"expected {expectations.expectation(schema)}, found `{shorten(written.span.text)}`"
                self.findings.error("wrong-type", written.span, message)
                raise Reported
        number = self.scope.number(expression)
        return round(number) if "integer" in types and abs(number - round(number)) < 1e-9 else number

    def columns(self, expression: tree.Expression) -> list[ColumnRef]:
        items = expression.items if isinstance(expression, tree.List) else [expression]
        return [self._column(item) for item in items]

    def _column(self, expression: tree.Expression, follow: bool = True) -> ColumnRef:
        if not isinstance(expression, tree.Name | tree.String):
            if not isinstance(expression, tree.Broken):
                self.findings.error(
                    "wrong-type",
                    expression.span,
                    f"expected a column, found `{shorten(expression.span.text)}`",
                    'a column whose name is no identifier goes in double quotes: "Sale Price"',
                )
            raise Reported
        otherwise: list[ColumnRef] = []
        if follow and isinstance(expression, tree.Name) and expression.text in self.scope.lets:
            value = self.scope.lets[expression.text].value
            if isinstance(value, tree.List | tree.String):
                self.scope.used.add(expression.text)
                items = value.items if isinstance(value, tree.List) else [value]
                otherwise = [self._column(item, follow=False) for item in items]
        return ColumnRef(expression.text, expression.span, tuple(otherwise))

    def _check_order(self, use: Use) -> None:
        if use.entry.traits.ordered is None or use.failed:
            return
        low, high = use.entry.traits.ordered
        least, most = use.optional(low, float), use.optional(high, float)
        if least is not None and most is not None and least > most:
            message = f"`{low}` is {least:g}, which is above `{high}`, {most:g}"
            self.findings.error("out-of-range", use.span_of(low), message)

    def _unknown(self, name: tree.Name, kind: str, expression: tree.Expression) -> Reported:
        noun = expectations.noun(kind)
        other = next((it for it in catalogue.KINDS if name.text in catalogue.entries(it)), None)
        if other:
            hints = {
                ("encoder", "layer"): ["encoders go in an `input` statement, before any layer"],
                ("merge", "layer"): [f"a merge starts a chain: {name.text}(a, b) -> dense(8)"],
            }.get((other, kind), [])
            message = f"expected {noun}, but `{name.text}` is {expectations.noun(other).split(' or ')[0]}"
            self.findings.error("wrong-kind", name.span, message, *hints)
        elif kind in ("layer", "encoder") and report_foreign_layer(name, expression, self.findings):
            pass
        elif name.text not in self.scope.hidden or isinstance(expression, tree.Call):
            known = [*catalogue.entries(kind), *([] if isinstance(expression, tree.Call) else self.scope.lets)]
            message = f"`{shorten(name.text)}` is not {noun}"
            report_unknown(self.findings, "unknown-name", name.span, name.text, message, known, _keras_names(kind))
        return Reported()

    def _unknown_word(self, word: tree.Name, schema: Schema) -> Reported:
        kinds = catalogue.entries(schema["x-kind"]) if "x-kind" in schema else {}
        known = [*expectations.words_of(schema), *kinds, *LITERALS]
        message = f"expected {expectations.expectation(schema)}, found `{shorten(word.text)}`"
        if word.text in self.scope.hidden:
            return Reported()
        if guess(word.text, known):
            report_unknown(self.findings, "unknown-name", word.span, word.text, message, known)
        elif guess(word.text, self.scope.lets):
            lets = self.scope.lets
            report_unknown(self.findings, "unknown-name", word.span, word.text, message, lets, users_names=True)
        else:
            quotable = "string" in expectations.types_of(schema) and ("x-words" not in schema or "minLength" in schema)
            hint = f'a string goes in double quotes: "{word.text}"' if quotable else "no `let` has that name"
            self.findings.error("unknown-name", word.span, message, hint)
        return Reported()

    def _unknown_argument(self, use: Use, argument: tree.Argument, name: tree.Name) -> None:
        block = use.entry.kind == "settings" and use.name != "output"
        message = f"`{use.written}` has no {'setting' if block else 'argument'} `{shorten(name.text)}`"
        best = guess(name.text, use.entry.parameters)
        hint, fixes = advice_on_argument(argument, name.text) or ("", [])
        if block and name.text in catalogue.entry("settings", "output").parameters:
            hint = f"it is an option of an output: output y({name.text} = …) = …"
        if hint and not (best and best.certain):
            self.findings.error("unknown-argument", name.span, message, hint, fixes=fixes)
        else:
            report_unknown(self.findings, "unknown-argument", name.span, name.text, message, use.entry.parameters)

    def _quoted(self, string: tree.String, kind: str) -> Reported:
        self.findings.withdraw("wrong-quotes", string.span)
        message = f"{expectations.noun(kind)} is a name, not a string"
        best = guess(string.text, catalogue.entries(kind), _keras_names(kind))
        if best is None:
            self.findings.error("quoted-name", string.span, message)
        else:
            right = string.text if string.text in catalogue.entries(kind) else best.name
            fix = Fix(string.span, right, best.certain)
            self.findings.error("quoted-name", string.span, message, f"write `{right}`", fixes=[fix])
        return Reported()


def _keras_names(kind: str) -> dict[str, str]:
    named = reversed(catalogue.entries(kind).values())
    return {entry.traits.keras: entry.name for entry in named if entry.traits.keras}
