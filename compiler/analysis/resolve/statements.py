"""Tree to program: blocks, `--set` overrides, names and arguments."""

from collections.abc import Mapping

from ...common.diagnostics import Findings, Fix, Source, Span
from ...common.wording import shorten
from ...language import catalogue
from ...language.syntax import tree
from ...language.syntax.parser import parse_value
from .constructs import Checker, name_of
from .graph import build_graph
from .program import Graph, Program, SearchRange, Use
from .scope import Reported, Scope, report_duplicate
from .spelling import guess, report_unknown

BLOCKS = ("data", "model", "train", "tune")


def resolve(spec: tree.Spec, overrides: Mapping[str, str], findings: Findings) -> Program:
    blocks = _blocks(spec, findings)
    replaced = _overrides(spec, overrides, findings)
    scope = Scope(spec, replaced, findings)
    checker = Checker(scope)
    start = Span(spec.source, 0, 0)
    graph = build_graph(blocks["model"], checker) if "model" in blocks else Graph(start)
    data, train = (_settings(name, blocks, replaced, checker, graph.span) for name in ("data", "train"))
    searches = _searches(blocks["tune"], checker) if "tune" in blocks else []
    if scope.whole:
        _check_complete(graph, "model" in blocks, findings)
    if scope.whole and graph.outputs:
        _warn_unused(graph, scope, blocks["model"])
    return Program(spec.source, graph, data, train, searches, scope.whole)


def _blocks(spec: tree.Spec, findings: Findings) -> dict[str, tree.Block]:
    blocks: dict[str, tree.Block] = {}
    for item in spec.items:
        if not isinstance(item, tree.Block):
            continue
        name = item.name.text
        if name not in BLOCKS:
            message = f"there is no `{shorten(name)}` block"
            report_unknown(findings, "unknown-name", item.name.span, name, message, BLOCKS, {"training": "train"})
            best = guess(name, BLOCKS, {"training": "train"})
            name = best.name if best else ""
        if name in blocks:
            report_duplicate(findings, item.name, blocks[name].name.span)
        if name and name not in blocks:
            blocks[name] = item
            dropped = [it for it in item.statements if name != "model" and isinstance(it, tree.Input)]
            spec.hidden.update(it.name.text for it in dropped)
        else:
            spec.whole = False
            spec.hidden.update(it.name.text for it in item.statements)
    return blocks


def _overrides(spec: tree.Spec, overrides: Mapping[str, str], findings: Findings) -> dict[str, tree.Expression]:
    lets = [item.name.text for item in spec.items if isinstance(item, tree.Let)]
    settings = {
        f"{block}.{name}": schema
        for block in ("data", "train")
        for name, schema in catalogue.entry("settings", block).parameters.items()
    }
    replaced: dict[str, tree.Expression] = {}
    for key, text in overrides.items():
        if key not in lets and key not in settings:
            span = Span(Source("--set", f"{key}={text}"), 0, len(key))
            short = {name.partition(".")[2]: name for name in settings}
            message = f"`{shorten(key)}` is neither a `let` nor a setting"
            report_unknown(findings, "unknown-name", span, key, message, [*lets, *settings], short, users_names=True)
            continue
        source = Source(f"--set {key}", text)
        value = parse_value(source, findings)
        # A shell has already taken the quotes off `data.encoding=utf-16` and `data.sheet=Sales`.
        takes_text = "string" in settings.get(key, {}).get("type", "") and key != "train.class_weight"
        words = ("none", *lets, *(["folds"] if settings.get(key, {}).get("x-kind") == "split" else []))
        plain = text not in words and not isinstance(value, tree.String | tree.Number | tree.Call)
        replaced[key] = tree.String(Span(source, 0, len(text)), text) if takes_text and plain else value
    return replaced


def _assignments(block: tree.Block, checker: Checker) -> list[tree.Assignment]:
    for statement in block.statements:
        if not isinstance(statement, tree.Assignment):
            message = f"inputs and outputs belong in model {{ }}, not in {block.name.text} {{ }}"
            checker.findings.error("misplaced-statement", statement.name.span, message)
            checker.scope.whole = False
    return [statement for statement in block.statements if isinstance(statement, tree.Assignment)]


def _settings(
    name: str,
    blocks: Mapping[str, tree.Block],
    replaced: Mapping[str, tree.Expression],
    checker: Checker,
    elsewhere: Span,
) -> Use:
    arguments, block = [], blocks.get(name)
    for statement in _assignments(block, checker) if block else []:
        if f"{name}.{statement.name.text}" in replaced:
            checker.scope.mark_used(statement.value)
        elif _report_if_misplaced(statement, name, blocks, checker.findings):
            checker.scope.whole = False
        else:
            arguments.append(tree.Argument(statement.span, statement.name, statement.value))
    for key, value in replaced.items():
        if key.startswith(f"{name}."):
            arguments.append(tree.Argument(value.span, tree.Name(value.span, key.partition(".")[2]), value))
    return checker.apply(catalogue.entry("settings", name), arguments, block.name.span if block else elsewhere, name)


def _report_if_misplaced(
    statement: tree.Assignment, block: str, blocks: Mapping[str, tree.Block], findings: Findings
) -> bool:
    """A setting of the other block, such as Keras's `validation_split` in `train`. Its fix moves it."""
    name, home = statement.name, "data" if block == "train" else "train"
    own, theirs = (catalogue.entry("settings", it).parameters for it in (block, home))
    if name.text in own or not (best := guess(name.text, [*own, *theirs])) or best.name in own or not best.certain:
        return False
    source, setting = name.span.source, f"{best.name} = {statement.value.span.text}"
    end, there = source.line_end, blocks.get(home)
    at = source.text.find("{", there.name.span.end) + 1 if there else blocks[block].span.start
    added = f"{end}  {setting}" if there else f"{home} {{{end}  {setting}{end}}}{end}{end}"
    taken = there is not None and any(it.name.text == best.name for it in there.statements)
    removed = Span(source, len(source.text[: statement.span.start].rstrip()), statement.span.end)
    fix = Fix(
        removed if "#" not in source.line(removed.line) else statement.span,
        "",
        not taken,
        Fix(Span(source, at, at), added),
    )
    message = f"`{block}` has no setting `{name.text}`"
    findings.error("unknown-argument", name.span, message, f"write `{shorten(setting)}` in {home} {{ }}", fixes=[fix])
    return True


def _searches(block: tree.Block, checker: Checker) -> list[SearchRange]:
    searches: list[SearchRange] = []
    first: dict[str, Span] = {}
    for statement in _assignments(block, checker):
        name, value = statement.name, statement.value
        if name.text in first:
            report_duplicate(checker.findings, name, first[name.text])
        elif name.text not in checker.scope.lets and name.text not in checker.scope.hidden:
            message = f"`tune` varies names bound by `let`, and no `let` defines `{name.text}`"
            lets = checker.scope.lets
            report_unknown(checker.findings, "unknown-name", name.span, name.text, message, lets, users_names=True)
        first.setdefault(name.text, name.span)
        if (called := name_of(value)) and called.text == "choice":
            arguments = value.arguments if isinstance(value, tree.Call) else []
            if not arguments or any(argument.name for argument in arguments):
                checker.findings.error("missing-argument", value.span, "`choice` takes one or more plain values")
            checker.scope.mark_used(value)
            searches.append(SearchRange(name.text, [argument.value for argument in arguments], None))
            continue
        try:
            searches.append(SearchRange(name.text, [], checker.use(value, "search").construct()))
        except Reported:
            continue
    return searches


def _check_complete(graph: Graph, has_model: bool, findings: Findings) -> None:
    example = "for example: model { input x[3]  output y = x -> dense(1) }"
    if not has_model:
        findings.error("incomplete-model", graph.span, "the spec has no model { } block", example)
    elif not graph.outputs:
        findings.error("incomplete-model", graph.span, "the model has no output", example)


def _warn_unused(graph: Graph, scope: Scope, block: tree.Block) -> None:
    for name, let in scope.lets.items():
        if name not in scope.used and not scope.findings.failed:
            scope.findings.warning("unused", let.name.span, f"nothing uses `let {name}`")
    live = graph.live()
    consumed = {tensor for node in graph.nodes for tensor in node.inputs}
    for statement in block.statements:
        tensor = None if isinstance(statement, tree.Output) else graph.names[statement.name.text]
        if tensor is not None and tensor not in live and tensor not in consumed:
            kind = "input" if isinstance(statement, tree.Input) else "tensor"
            message = f"no output depends on the {kind} `{statement.name.text}`"
            scope.findings.warning("unused", statement.name.span, message, "it is left out of the model")
