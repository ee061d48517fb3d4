"""Reads specs, and writes files so that a reader never sees half of one."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import limits
from .diagnostics import MlpError, Source, failure, name_not_utf8

PathLike = str | os.PathLike[str]

PARTIAL = ".partial-"


def shown_path(path: str) -> str:
    """From the working folder, when the path lies within it."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def shell_word(path: Path) -> str:
    """The path as this platform's shell takes it, for a command that the user may copy."""
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))


def file_error(path: object, verb: str, error: OSError) -> MlpError:
    if isinstance(error, FileNotFoundError) and verb == "read":
        return failure("missing-file", path, "there is no such file")
    cause = os.strerror(error.errno) if error.errno else str(error)
    return failure("missing-file" if verb == "read" else "cannot-write", path, f"cannot {verb} this: {cause}")


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise file_error(path, "read", error) from error


def sha256_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise file_error(path, "read", error) from error


def read_spec(path: Path) -> Source:
    content = read_bytes(path, limits.SPEC_BYTES + 1)
    if len(content) > limits.SPEC_BYTES:
        raise failure("spec-too-large", path, f"a spec may be at most {limits.SPEC_BYTES:,} bytes long")
    try:
        return Source(str(path), content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise failure("bad-encoding", path, "a spec must be UTF-8 text", "save it as UTF-8", line=line) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which takes the path's place only once it is whole."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{PARTIAL}{os.getpid()}-{target.name}")
    try:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise file_error(path, "write", error) from error
    finally:
        if partial.parent.is_dir():
            partial.unlink(missing_ok=True)


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise name_not_utf8(error) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(utf8(text))


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error(path, "write", error) from error
