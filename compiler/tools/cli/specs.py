"""Commands that work on specs."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...common.diagnostics import Diagnostic
from ...common.wording import plural
from ...views.terminal.notes import print_notes
from .shell import (
    DataOption,
    EngineOption,
    JsonOption,
    NewSpecOption,
    QuietOption,
    ReadingOption,
    SetOption,
    SpecArgument,
    SpecsArgument,
    StrictOption,
    command,
    deliver_spec,
    heed,
    overrides,
    print_json,
    refuse_existing,
    report,
)


@command("init")
def init(
    data: Annotated[str, typer.Argument(metavar="DATA", show_default=False)],
    target: Annotated[list[str], typer.Option(metavar="COLUMN", help="The column to predict. It may be repeated.")],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. It may be repeated.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to keep, even if it looks like an id or a leak."),
    ] = None,
    task: Annotated[
        Literal["classes", "number", "labels"] | None,
        typer.Option(help="What the target is: one class, a quantity, or several labels. The default is a guess."),
    ] = None,
    out: NewSpecOption = None,
    set_: ReadingOption = None,
    quiet: QuietOption = False,
) -> None:
    """Print a commented spec for a table."""
    from ...api.starter.propose import Wishes, propose_spec

    refuse_existing(out)
    wishes = Wishes(target, include or [], exclude or [], task, overrides(set_))
    proposal = propose_spec(data, wishes, out.parent if out else None)
    print_notes(proposal.notes)
    report(proposal.warnings)
    deliver_spec(proposal.text, out, quiet)


@command("check")
def check(
    specs: SpecsArgument,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are certain.")] = False,
    strict: StrictOption = False,
    data: DataOption = None,
    set_: SetOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Find every mistake in specs, those that need the data too."""
    from ...api import checking

    found: list[Diagnostic] = []
    for path in specs:
        checked = checking.check(path, data, overrides(set_), fix)
        found += checked.diagnostics
        print_notes(f"{path}: {note}" if len(specs) > 1 else note for note in checked.notes if not quiet)
        if checked.fixes_applied and not quiet:
            print(f"{path}: applied {plural(checked.fixes_applied, 'fix', 'fixes')}", file=sys.stderr)
    errors = sum(it.severity == "error" for it in found)
    if as_json:
        print_json([it.to_json() for it in found])
    else:
        report(found)
        counts = [plural(count, noun) for count, noun in ((errors, "error"), (len(found) - errors, "warning")) if count]
        if not quiet:
            print(f"{plural(len(specs), 'spec')} checked: {', '.join(counts) or 'no problems'}{_next_step(found)}")
    raise typer.Exit(1 if errors or (strict and found) else 0)


def _next_step(found: list[Diagnostic]) -> str:
    if fixable := sum(any(fix.certain for fix in it.fixes) for it in found):
        return f". `mlp check --fix` mends {fixable}"
    return f". `mlp explain {found[0].code}` says more" if found else ""


@command("compile")
def compile_(
    spec: SpecArgument,
    keras: Annotated[bool, typer.Option("--keras", help="Also build the model and print Keras's summary.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write plan.json, a diagram and the untrained model.")
    ] = None,
    engine: EngineOption = None,
    strict: StrictOption = False,
    data: DataOption = None,
    set_: SetOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Show a spec's layers, shapes, parameters, data and training plan."""
    from ...api import compiling
    from ...views.terminal.summary import summarize
    from ...views.terminal.text import show

    compiled = compiling.compile(spec, data, overrides(set_), engine)
    heed(compiled.warnings, strict)
    print_notes(() if quiet else compiled.notes)
    if out:
        compiled.write(out)
    if as_json:
        print_json(compiled.described())
    else:
        chosen = compiled.engine
        show(summarize(compiled.plan, compiled.dataset, chosen.name, chosen.reason, chosen.passes), sys.stdout)
    if keras:
        compiled.keras_model().summary(
            print_fn=lambda text: print(f"\n{text}", file=sys.stderr if as_json else sys.stdout)
        )
    if out and not quiet:
        print(f"\nSaved in {out}", file=sys.stderr)
