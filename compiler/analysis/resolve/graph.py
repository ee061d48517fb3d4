"""The `model` block to a graph of layers, with `let`, `repeat` and `residual` expanded."""

from ...common import limits
from ...common.diagnostics import Span
from ...common.wording import shorten
from ...language import catalogue
from ...language.syntax import tree
from .constructs import Checker, default_use, name_of
from .program import ColumnRef, Graph, Input, Node, Output, Tensor, Use
from .scope import Reported, definition_order, report_duplicate
from .spelling import report_unknown

_MOST_STEPS = 10 * limits.LAYERS


class _TooManyLayers(Exception):
    pass


def build_graph(block: tree.Block, checker: Checker) -> Graph:
    builder = _GraphBuilder(block, checker)
    try:
        builder.build()
    except _TooManyLayers:
        checker.scope.whole = False
        return Graph(block.name.span)
    return builder.graph


class _GraphBuilder:
    def __init__(self, block: tree.Block, checker: Checker) -> None:
        self.graph = Graph(block.name.span)
        self._block = block
        self._checker = checker
        self._scope = checker.scope
        self._findings = checker.findings
        self._defined: dict[str, tree.Input | tree.Assignment] = {}
        self._current = block.name.span
        self._steps = 0

    def build(self) -> None:
        for statement in self._block.statements:
            if not isinstance(statement, tree.Output):
                self._define(statement)
        needs = {name: self._tensors_in(it) for name, it in self._defined.items()}
        spans = {name: it.name.span for name, it in self._defined.items()}
        for name in definition_order(needs, spans, self._findings):
            self._current = spans[name]
            definition = self._defined[name]
            tensor = self._input(definition) if isinstance(definition, tree.Input) else self._chain(definition.value)
            if isinstance(tensor, Node) and tensor.tensor is None:
                tensor.tensor = name
            self.graph.names[name] = tensor
        if len(self.graph.names) < len(self._defined):
            self._scope.whole = False
        for statement in self._block.statements:
            if isinstance(statement, tree.Output):
                self._output(statement)
        self.graph.inputs.sort(key=lambda it: it.span.start)

    def _define(self, statement: tree.Input | tree.Assignment) -> None:
        name = statement.name
        first = self._defined.get(name.text) or self._scope.lets.get(name.text)
        if first is not None:
            report_duplicate(self._findings, name, first.name.span)
            self._scope.whole = False
        self._defined.setdefault(name.text, statement)

    def _tensors_in(self, statement: tree.Input | tree.Assignment) -> list[str]:
        """The tensors that a definition starts from."""
        found: list[str] = []
        pending = [statement.value] if isinstance(statement, tree.Assignment) else []
        seen: set[int] = set()
        while pending:
            part = pending.pop()
            if id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, tree.Name) and part.text in self._defined:
                found.append(part.text)
            elif isinstance(part, tree.Name) and part.text in self._scope.lets:
                pending.append(self._scope.lets[part.text].value)
            elif isinstance(part, tree.Chain):
                pending.append(part.stages[0])
            elif not (isinstance(part, tree.Call) and part.name.text in catalogue.entries("layer")):
                pending += tree.children(part)
        return found

    def _input(self, statement: tree.Input) -> Tensor:
        declared = Input(statement.name.text, statement.name.span)
        self.graph.inputs.append(declared)
        value = statement.value or statement.name
        head, *stages = value.stages if isinstance(value, tree.Chain) else [value]
        declared.end = head.span if statement.value else statement.span
        try:
            self._width(statement, declared)
            if statement.value is None:
                declared.columns = [ColumnRef(declared.name, declared.span)]
            elif (name := name_of(head)) and name.text == "columns":
                declared.selection = self._checker.use(head, "selection")
                declared.broken = bool(declared.selection.failed)
            else:
                declared.columns = self._checker.columns(head)
                if not declared.columns:
                    self._findings.error("no-columns", head.span, "this input reads no column")
                    raise Reported
        except Reported:
            declared.broken = True
        tensor: Tensor = declared
        for written in stages:
            for stage in self._flattened(written):
                if tensor is not declared or self._is_layer(stage):
                    tensor = self._apply(tensor, stage)
                    continue
                try:
                    declared.encoders.append(self._checker.use(stage, "encoder"))
                    declared.broken |= bool(declared.encoders[-1].failed)
                    declared.end = written.span
                except Reported:
                    declared.broken = True
        return tensor

    def _width(self, statement: tree.Input, declared: Input) -> None:
        if statement.width is not None:
            argument = tree.Argument(statement.width.span, tree.Name(statement.width.span, "width"), statement.width)
            use = self._checker.apply(catalogue.entry("settings", "input"), [argument], statement.span, "input")
            declared.width, declared.width_span = use.optional("width", int), statement.width.span
            if use.failed:
                raise Reported

    def _flattened(self, stage: tree.Expression) -> list[tree.Expression]:
        self._count_step()
        try:
            stage = self._scope.follow(stage)
        except Reported:
            return [tree.Broken(stage.span)]
        if isinstance(stage, tree.Chain):
            return [part for inner in stage.stages for part in self._flattened(inner)]
        return [stage]

    def _is_layer(self, stage: tree.Expression) -> bool:
        """An input's encoders may be followed by layers, such as an embedding."""
        name = name_of(stage)
        return name is not None and name.text in catalogue.entries("layer")

    def _output(self, statement: tree.Output) -> None:
        self._current = statement.name.span
        name = statement.name.text
        options = self._checker.apply(
            catalogue.entry("settings", "output"), statement.options, statement.name.span, "output"
        )
        if isinstance(statement.value, tree.Broken):
            options.failed.update(options.values)
        tensor = self._chain(statement.value)
        if first := next((output for output in self.graph.outputs if output.name == name), None):
            report_duplicate(self._findings, statement.name, first.span)
            self._scope.whole = False
        else:
            self.graph.outputs.append(Output(name, statement.name.span, options, tensor))

    def _chain(self, expression: tree.Expression) -> Tensor:
        self._count_step()
        try:
            if isinstance(expression, tree.Name) and expression.text in self._defined:
                return self.graph.names.get(expression.text) or self._add(None, [], expression.span)
            followed = self._scope.follow(expression)
            if followed is not expression:
                return self._chain(followed)
            if not isinstance(expression, tree.Chain):
                return self._merge(expression)
        except Reported:
            self._scope.whole = False
            return self._add(None, [], expression.span)
        tensor = self._chain(expression.stages[0])
        for stage in expression.stages[1:]:
            tensor = self._apply(tensor, stage)
        return tensor

    def _merge(self, expression: tree.Expression) -> Tensor:
        name = name_of(expression)
        if name is None or name.text in catalogue.entries("layer"):
            start = next(iter(self._defined), "x")
            self._findings.error(
                "chain-start",
                expression.span,
                f"a chain starts at an input, a tensor or a merge, not at `{shorten(expression.span.text)}`",
                "write concat(a, b) to join tensors" if name is None else f"write {start} -> {name.text}…",
            )
            raise Reported
        if not isinstance(expression, tree.Call):
            if name.text not in self._scope.hidden:
                message = f"no input or tensor is called `{shorten(name.text)}`"
                report_unknown(
                    self._findings, "unknown-name", name.span, name.text, message, self._defined, users_names=True
                )
            raise Reported
        use = self._checker.use(tree.Call(expression.span, name, []), "merge")
        parts = [argument.value for argument in expression.arguments]
        if len(parts) == 1 and isinstance(parts[0], tree.List):
            parts = parts[0].items
        if len(parts) < 2 or any(argument.name for argument in expression.arguments):
            message = f"`{name.text}` takes two or more tensors, and nothing else"
            self._findings.error("merge-arguments", expression.span, message)
            raise Reported
        return self._add(use, [self._chain(part) for part in parts], expression.span)

    def _apply(self, tensor: Tensor, written: tree.Expression) -> Tensor:
        for stage in self._flattened(written):
            try:
                tensor = self._layer(tensor, stage)
            except Reported:
                tensor = self._add(None, [tensor], stage.span)
        return tensor

    def _layer(self, tensor: Tensor, stage: tree.Expression) -> Tensor:
        if (
            isinstance(stage, tree.Name)
            and stage.text in self._defined
            and stage.text not in catalogue.entries("layer")
        ):
            self._findings.error(
                "wrong-kind",
                stage.span,
                f"expected a layer, but `{stage.text}` is a tensor",
                f"join tensors with a merge, as in concat(…, {stage.text}), or name a chain with `let`",
            )
            self._scope.whole = False
            raise Reported
        use = self._checker.use(stage, "layer")
        if use.name == "repeat":
            self._scope.mark_used(use.chain)
            for _ in range(use.integer("n")):
                tensor = self._apply(tensor, use.chain)
            return tensor
        if use.name == "residual":
            branch = self._apply(tensor, use.chain)
            merge = default_use("merge", "add", use.span)
            merge.written = "residual"
            return self._add(merge, [tensor, branch], use.span)
        return self._add(use, [tensor], use.span)

    def _add(self, use: Use | None, inputs: list[Tensor], span: Span) -> Node:
        self.graph.nodes.append(Node(use, inputs, span))
        self._count_step()
        return self.graph.nodes[-1]

    def _count_step(self) -> None:
        """Steps count too, since a nest of empty repeats makes no layer and still takes time."""
        self._steps += 1
        if len(self.graph.nodes) > limits.LAYERS or self._steps > _MOST_STEPS:
            self._findings.error("too-many-layers", self._current, limits.TOO_MANY_LAYERS)
            raise _TooManyLayers
