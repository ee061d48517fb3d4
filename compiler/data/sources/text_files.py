"""Opens a text file, gzipped or not, in the encoding that the spec names."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ...diagnostics import failure
from ...wording import shorten


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, Callable[[], float]]]:
    """The text, with every kind of line end as \\n, and a way to ask what share of the file has been read."""
    codec = "utf-8-sig" if encoding.lower().replace("_", "-") in ("utf-8", "utf8") else encoding
    size = path.stat().st_size
    try:
        with path.open("rb") as raw:
            content = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(content, codec) as text:
                yield text, lambda: raw.tell() / size if size else 1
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
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise failure("bad-file", path, "this gzip file is cut short or damaged") from error
