"""Commands that help to write specs."""

import sys
from typing import Annotated

import typer

from ...common.diagnostics import MlpError
from .shell import QuietOption, SpecsArgument, command, report


@command("fmt")
def fmt(
    specs: SpecsArgument,
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and fail if a layout differs.")] = False,
    quiet: QuietOption = False,
) -> None:
    """Give specs the canonical layout."""
    from ...api.fixing import format_file

    failed = False
    for path in specs:
        try:
            changed = format_file(path, write=not check)
        except MlpError as error:
            report(error.diagnostics)
            failed = True
            continue
        failed |= changed and check
        if changed and not quiet:
            print(f"{'would format' if check else 'formatted'} {path}")
    raise typer.Exit(int(failed))


@command("explain")
def explain(code: Annotated[str | None, typer.Argument(metavar="[CODE]", show_default=False)] = None) -> None:
    """Say why a diagnostic matters, with a wrong spec and the right one. With no code, list them."""
    from ...api.checking import refuse_unknown_code
    from ...views.terminal import explanations as view
    from ...views.terminal.text import show

    if code is not None:
        refuse_unknown_code(code)
    show(view.explain(code) if code else view.list_codes(), sys.stdout)


@command("lsp")
def lsp(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Serve an editor over standard input and output."""
    from ..lsp.server import server

    server.start_io()
