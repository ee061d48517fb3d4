"""Opens a file, packed or not, as bytes or as text in the encoding that the spec names."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

from ...common.diagnostics import failure
from ...common.wording import byte_size, listing, plural, shorten

ShareRead = Callable[[], float]

_COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ALWAYS_UNPACKED_BYTES = 1_000_000_000
_MOST_PACKING = 200
"""Tables pack to a tenth or so. A large file that packs far better would only fill the memory."""


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_COMPRESSIONS, ".zip")


def content_suffix(path: Path) -> str:
    """That of the file inside, for a packed file."""
    if path.suffix.lower() == ".zip":
        with _whole(path), zipfile.ZipFile(path) as archive:
            return PurePosixPath(_only_table(archive, path).filename).suffix.lower()
    return Path(path.stem if is_packed(path) else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], ShareRead]]:
    """The unpacked content, and a way to ask what share of the file has been read."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    with path.open("rb") as raw, _whole(path):
        if suffix == ".zip":
            with zipfile.ZipFile(raw) as archive, archive.open(member := _only_table(archive, path)) as content:
                yield content, lambda: content.tell() / member.file_size if member.file_size else 1
        else:
            yield _COMPRESSIONS[suffix](raw) if is_packed(path) else raw, lambda: raw.tell() / size if size else 1


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as (content, _):
        return content.read()


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, ShareRead]]:
    """The text, with every kind of line end as \\n."""
    codec = "utf-8-sig" if encoding.lower().replace("_", "-") in ("utf-8", "utf8") else encoding
    try:
        with open_bytes(path) as (content, share_read), io.TextIOWrapper(content, codec) as text:
            yield text, share_read
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            around = error.object[max(0, error.start - 20) : error.end + 10].decode("ascii", "replace")
            near = f", at the byte 0x{error.object[error.start]:02x} near `{shorten(around)}`"
        raise failure(
            "bad-encoding",
            path,
            f"this is not {encoding} text{near}",
            'name its encoding: encoding = "cp1252" in data { }, or --set data.encoding=cp1252',
            "common ones are cp1252 (Western Windows), utf-16 (Excel's Unicode text), cp949, shift_jis and gbk",
        ) from error


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        # The gzip and bz2 modules report damage as an OSError with no number.
        if not is_packed(path) or getattr(error, "errno", None):
            raise
        kind = "gzip" if path.suffix.lower() == ".gz" else path.suffix.lower()[1:]
        unknown = isinstance(error, NotImplementedError)
        problem = "is packed by a method that cannot be read: unpack it" if unknown else "is cut short or damaged"
        raise failure("bad-file", path, f"this {kind} file {problem}") from error


def _only_table(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    def is_hidden(name: str) -> bool:
        return any(part == "__MACOSX" or part.startswith(".") for part in PurePosixPath(name).parts)

    members = [it for it in archive.infolist() if not it.is_dir() and not is_hidden(it.filename)]
    if len(members) != 1:
        names = f": {listing(shorten(it.filename) for it in members)}" if members else ""
        message = f"this zip file holds {plural(len(members), 'file')}{names}"
        raise failure("bad-file", path, message, "only a zip file of one table is read: unpack it, and name the table")
    if members[0].flag_bits & 1:
        raise failure("bad-file", path, "this zip file needs a password", "unpack it, and name the table")
    if (size := members[0].file_size) > max(_ALWAYS_UNPACKED_BYTES, _MOST_PACKING * members[0].compress_size):
        message = f"this zip file of {byte_size(members[0].compress_size)} would unpack to {byte_size(size)}"
        raise failure("bad-file", path, message, "if that is right, unpack it, and name the table")
    return members[0]
