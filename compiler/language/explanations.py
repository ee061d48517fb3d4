"""Every diagnostic code: why it matters, a wrong example and the right one. See grammar/diagnostics.toml."""

import tomllib
from functools import cache

import msgspec

from ..common.diagnostics import Severity
from .catalogue import grammar_file

CHECK = "mlp check spec.mlp"


class Example(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A spec, the files beside it, and the command that meets them."""

    spec: str = ""
    files: dict[str, str] = {}
    command: str = CHECK


class Explanation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    severity: Severity
    why: str
    wrong: str | Example
    right: str | Example
    files: dict[str, str] = {}
    """Those that both examples have."""

    def example(self, right: bool) -> Example:
        given = self.right if right else self.wrong
        given = Example(given) if isinstance(given, str) else given
        return Example(given.spec, self.files | given.files, given.command)


@cache
def explanations() -> dict[str, Explanation]:
    return msgspec.convert(tomllib.loads(grammar_file("diagnostics.toml")), dict[str, Explanation])
