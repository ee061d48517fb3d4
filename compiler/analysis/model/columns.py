"""Matches the columns that a spec names with those that the data has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...common.diagnostics import Findings, Fix, Label, Span
from ...common.wording import listing, shorten
from ...language.syntax.language import is_name
from ...language.syntax.strings import quote
from ...plan.facts import ColumnFacts
from ...plan.names import ColumnFinder, column_key, natural_order
from ..resolve.program import ColumnRef, Input, Output, Program
from ..resolve.spelling import guess

Columns = Mapping[str, ColumnFacts]


@dataclass
class Roles:
    """The real columns behind each input, output and setting. What did not resolve is absent."""

    inputs: dict[Input, dict[str, Span]] = field(default_factory=dict)
    targets: dict[Output, list[str]] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    """The columns that `columns` did not take, and why."""


def spell_column(name: str) -> str:
    """A column as a spec writes it."""
    return name if is_name(name) and name not in ("columns", "none") else quote(name)


def reconstructed_input(output: Output, program: Program) -> Input | None:
    """The input that an autoencoder's output names as its target."""
    target = output.options.listed("target", ColumnRef)
    return next((it for it in program.graph.inputs if [it.name] == [ref.name for ref in target]), None)


def assign_columns(program: Program, columns: Columns, findings: Findings) -> Roles:
    finder = ColumnFinder(columns)
    roles = Roles()
    # `q1_1` must not borrow `q11`, where the spec reads that one too.
    written_names = [it.name for declared in program.graph.inputs for it in declared.columns]
    for output in program.graph.outputs:
        written_names += [it.name for it in output.options.listed("target", ColumnRef)] or [output.name]
    borrowed = {name for name in written_names if finder.find(name) in written_names and name not in columns}

    def find(references: Iterable[ColumnRef]) -> dict[str, Span] | None:
        found: dict[str, Span] = {}
        complete = True
        for written in references:
            for reference in written.otherwise if written.otherwise and not finder.find(written.name) else [written]:
                if (name := finder.find(reference.name)) is None or reference.name in borrowed:
                    _report_unknown(reference, columns, findings)
                    complete = False
                elif name in found:
                    message = f"column `{shorten(name)}` is listed twice"
                    findings.error("duplicate-name", reference.span, message, labels=[Label(found[name], "first here")])
                else:
                    found[name] = reference.span
        return found if complete else None

    for block, setting in ((program.data, "group"), (program.data, "order"), (program.train, "sample_weight")):
        if (reference := block.optional(setting, ColumnRef)) and (found := find([reference])):
            roles.settings[setting] = next(iter(found))
    complete = program.whole
    for output in program.graph.outputs:
        if reconstructed_input(output, program):
            roles.targets[output] = []
        elif "target" not in output.options.failed and (
            found := find(output.options.listed("target", ColumnRef) or [ColumnRef(output.name, output.span)])
        ):
            roles.targets[output] = list(found)
        else:
            complete = False
    for declared in program.graph.inputs:
        if not declared.selection and (found := find(declared.columns)):
            roles.inputs[declared] = found

    taken = {*roles.settings.values()}.union(*roles.targets.values(), *roles.inputs.values())
    for declared in program.graph.inputs:
        if (
            declared.selection
            and (excepted := find(declared.selection.listed("except", ColumnRef))) is not None
            and complete
        ):
            # Sorted, so that the order of the file's columns does not change the model.
            rest = sorted(columns.keys() - taken - excepted.keys(), key=lambda it: (natural_order(column_key(it)), it))
            roles.passed_over |= {name: reason for name in rest if (reason := _reason_to_pass_over(columns[name]))}
            rest = [name for name in rest if name not in roles.passed_over]
            if rest:
                roles.inputs[declared] = dict.fromkeys(rest, declared.selection.span)
                taken.update(rest)
            else:
                findings.error("no-columns", declared.selection.span, "no column is left for `columns` to take")
    _check_targets_are_not_inputs(roles, findings)
    return roles


def _reason_to_pass_over(column: ColumnFacts) -> str | None:
    if column.bookkeeping:
        return "the file's writer added as a row index"
    return "no row has a value in" if column.missing == column.rows else None


def _check_targets_are_not_inputs(roles: Roles, findings: Findings) -> None:
    for output, targets in roles.targets.items():
        for read in roles.inputs.values():
            for name in read.keys() & set(targets):
                findings.error(
                    "target-in-inputs",
                    read[name],
                    f"column `{shorten(name)}` is both an input and a target, so the model would be told the answer",
                    "for an autoencoder, name the input as the target: output copy(target = INPUT)",
                    labels=[Label(output.span, "predicted here")],
                )


def _report_unknown(reference: ColumnRef, columns: Columns, findings: Findings) -> None:
    message = f"the data has no column `{shorten(reference.name)}`"
    if best := guess(reference.name, columns):
        right = spell_column(best.name)
        fix = Fix(reference.span, right, certain=False)
        findings.error("unknown-column", reference.span, message, f"did you mean `{shorten(right)}`?", fixes=[fix])
    else:
        hint = f"its columns are {listing((shorten(spell_column(name)) for name in columns), 20)}"
        findings.error("unknown-column", reference.span, message, hint)
