"""What all commands share: options, output and exit status."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ...common.diagnostics import Diagnostic, MlpError
from ...common.engines import EngineName
from ...common.files import utf8, write_text
from ...common.signals import stop_requests

app = typer.Typer(
    help="Compile and train small neural networks from .mlp specs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

DataOption = Annotated[str | None, typer.Option("--data", metavar="PATH", help="Replace the spec's source.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Replace a setting (train.epochs=3) or a let (width=64)."),
]
ReadingOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Say how to read the file, as in data.encoding=cp949."),
]
SpecsArgument = Annotated[list[Path], typer.Argument(metavar="SPEC...", show_default=False)]
StrictOption = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
NewSpecOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write a new file, in place of printing.")
]
SpecArgument = Annotated[Path, typer.Argument(metavar="SPEC", show_default=False)]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", show_default=False)]
EngineOption = Annotated[
    EngineName | None, typer.Option(help="What trains the model. By default, the spec and the machine decide.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
QuietOption = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]


def command(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Registers a command that ends with status 1 on a problem, 130 on Ctrl-C and 143 on SIGTERM."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def guarded(**options: Any) -> None:
            try:
                with stop_requests("interrupted"):
                    function(**options)
            except MlpError as error:
                report(error.diagnostics)
                if options.get("as_json"):
                    print_json([found.to_json() for found in error.diagnostics])
                raise typer.Exit(1) from None
            except MemoryError:
                print("error: this machine ran out of memory", file=sys.stderr)
                raise typer.Exit(1) from None
            except KeyboardInterrupt as interrupt:
                print(f"\n{str(interrupt) or 'interrupted'}", file=sys.stderr)
                raise typer.Exit(getattr(interrupt, "status", 130)) from None

        # A summary that is given is wrapped. One that is taken from the docstring would be cut short.
        return app.command(name, short_help=(function.__doc__ or "").partition(". ")[0].rstrip(".") + ".")(guarded)

    return register


def overrides(assignments: list[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or []]
    for name, sign, value in pairs:
        if not (name and sign and value):
            raise typer.BadParameter(f"expected NAME=VALUE, found {name + sign + value!r}", param_hint="--set")
    return {name.strip(): value.strip(" ") for name, _, value in pairs}


def report(diagnostics: list[Diagnostic]) -> None:
    if diagnostics:
        from ...views.terminal.diagnostics import render_all
        from ...views.terminal.text import show

        show(render_all(diagnostics), sys.stderr)


def heed(warnings: list[Diagnostic], strict: bool) -> None:
    if strict and warnings:
        raise MlpError(warnings)
    report(warnings)


def refuse_existing(out: Path | None) -> None:
    if out is not None:
        from ...api import new_specs

        new_specs.refuse_existing(out)


def deliver_spec(text: str, out: Path | None, quiet: bool) -> None:
    if out is None:
        print(utf8(text).decode(), end="")
        return
    write_text(out, text)
    if not quiet:
        print(f"Wrote {out}", file=sys.stderr)


def print_json(document: object) -> None:
    from ...views.terminal import documents

    documents.print_json(document)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mlpspec {version('mlpspec')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
