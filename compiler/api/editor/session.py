"""A spec that is open in an editor."""

from pathlib import Path

from ...analysis.lints.allow_comments import allowing
from ...common.diagnostics import Diagnostic, Fix, MlpError, Source
from ...data.opening import SourceCache
from ...language.syntax.formatter import format_spec
from ...pipeline import Job, compile_job


class OpenSpec:
    """Its data stays loaded from one keystroke to the next."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._sources = path, SourceCache()
        self.edit(text)

    def edit(self, text: str) -> None:
        # A byte-order mark becomes a space, so that every offset stays as the editor has it.
        self.source = Source(self._path.name, " " + text[1:] if text.startswith("\ufeff") else text)
        self.compilation = compile_job(Job(self.source, self._path.absolute().parent), self._sources)

    def fixes(self, found: Diagnostic) -> list[tuple[str, Fix]]:
        """Each with its title. A warning can also be allowed."""
        fixes = [(fix.title, fix) for fix in found.fixes]
        allowance = allowing(self.compilation.spec, found) if found.severity == "warning" else None
        return [*fixes, (f"Allow {found.code} here", allowance)] if allowance else fixes

    def formatted(self) -> str:
        """Text that does not parse stays as it is."""
        try:
            return format_spec(self.source)
        except MlpError:
            return self.source.text
