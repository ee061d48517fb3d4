"""Files to tables, whole or a batch at a time."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...common.diagnostics import MlpError, failure
from ...common.files import file_error
from ...common.wording import listing, shorten
from ...plan import Reading
from ..table import SourceTables, Table, refuse_if_too_large, stack
from .arrays import read_idx_folder, read_npz
from .delimited import read_delimited
from .layout import Expected
from .parquet import read_parquet
from .records import read_json, read_json_lines
from .text_files import content_suffix, open_bytes
from .tidy import tidied

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data")


def read_source(source: str, reading: Reading) -> SourceTables:
    path = Path(source)
    if "\0" in source:
        raise failure("missing-file", shorten(source, 200), "there is no such file")
    try:
        if path.is_dir():
            return read_idx_folder(path, reading)
        if path.suffix.lower() == ".npz":
            return read_npz(path, reading)
    except OSError as error:
        raise file_error(error.filename or path, "read", error) from error
    tables, held = [], 0.0
    for table in read_batches(source, reading):
        tables.append(table)
        held += table.size
        refuse_if_too_large(held / max(table.share_read, 1e-9), source)
    return SourceTables(stack(tables))


def read_batches(
    source: str, reading: Reading, wanted: Sequence[str] | None = None, may_lack: Sequence[str] = ()
) -> Iterator[Table]:
    """At least one table. Of a source with a test part of its own, that part.

    A table may have more columns than are `wanted`. A file whose columns take the reading's `names` by their
    position may be without all those of `may_lack`.
    """
    if not comes_in_batches(source):
        tables = read_source(source, reading)
        yield tables.rows if tables.test is None else tables.test
        return
    paths = source_files(source)
    names: list[str] = []
    for done, path in enumerate(paths):
        try:
            for table in _read_file(path, reading, Expected(wanted or names, may_lack)):
                if not done:
                    names = list(table.columns)
                    reading = table.reading
                table.share_read = (done + table.share_read) / len(paths)
                yield _like_the_first(table, names, paths[0]) if done else table
        except OSError as error:
            raise file_error(path, "read", error) from error


def comes_in_batches(source: str | None) -> bool:
    return (
        source is not None
        and not Path(source).is_dir()
        and Path(source).suffix.lower() != ".npz"
        and "\0" not in source
    )


def source_files(source: str) -> list[Path]:
    """A file, the files of a folder, or those that a pattern matches. A folder's own name may hold brackets."""
    path = Path(source)
    if path.exists():
        return sorted(it for it in path.iterdir() if it.is_file()) if path.is_dir() else [path]
    if not any(mark in source for mark in "*?["):
        raise failure("missing-file", path, "there is no such file")
    folder = next(parent for parent in path.parents if parent.exists())
    try:
        found = sorted(it for it in folder.glob(str(path.relative_to(folder))) if it.is_file() and it.name[0] != ".")
    except ValueError as error:
        raise failure("missing-file", path, f"this is no valid pattern: {error}") from error
    if not found:
        raise failure("missing-file", path, "no file matches this pattern")
    return found


def file_stamps(source: str) -> list[tuple[str, int, int]]:
    """They change when any of a source's files does."""
    try:
        return [(str(path), path.stat().st_mtime_ns, path.stat().st_size) for path in source_files(source)]
    except (MlpError, OSError, ValueError):
        return []


def _read_file(path: Path, reading: Reading, expected: Expected) -> Iterator[Table]:
    suffix = content_suffix(path)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path, reading, expected.wanted)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return (read_json if suffix == ".json" else read_json_lines)(path, reading, expected.wanted)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from .workbooks import read_workbook

        return tidied(lambda: read_workbook(path, reading, expected))
    if suffix not in _DELIMITED and _is_binary(path, reading):
        hint = "the kinds are delimited text such as csv, parquet, json, jsonl, xlsx, npz, and a folder of IDX files"
        raise failure("bad-file", path, "this file is not text, and its name gives no kind that can be read", hint)
    return tidied(lambda: read_delimited(path, reading, expected), can_repeat=path.is_file())


def _is_binary(path: Path, reading: Reading) -> bool:
    """Text holds no zero bytes, unless it is in an encoding that the spec names. A pipe can be read only once."""
    if reading.encoding != Reading().encoding or not path.is_file():
        return False
    with open_bytes(path) as (content, _):
        start = content.read(8_192)
    return b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _like_the_first(table: Table, names: list[str], first: Path) -> Table:
    matched, missing = table.with_columns(names)
    if missing:
        message = f"this file lacks columns that {first.name} has: {listing(map(shorten, missing))}"
        raise failure("unknown-column", table.files[0], message)
    columns = {name: matched.columns[name] for name in names}
    return replace(matched, columns=columns, bookkeeping=matched.bookkeeping.intersection(names))
