"""Files to tables, whole or a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...common.diagnostics import MlpError, failure
from ...common.files import file_error
from ...common.wording import listing, shorten
from ...plan import Reading
from ..table import SourceTables, Table, refuse_if_too_large, stack
from .layout import Expected
from .registry import batch_reader, whole_reader


def read_source(source: str, reading: Reading) -> SourceTables:
    path = Path(source)
    if "\0" in source:
        raise failure("missing-file", shorten(source, 200), "there is no such file")
    try:
        if read_whole := whole_reader(path):
            return read_whole(path, reading)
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
            for table in batch_reader(path, reading)(path, reading, Expected(wanted or names, may_lack)):
                if not done:
                    names = list(table.columns)
                    reading = table.reading
                table.share_read = (done + table.share_read) / len(paths)
                yield _like_the_first(table, names, paths[0]) if done else table
        except OSError as error:
            raise file_error(path, "read", error) from error


def comes_in_batches(source: str) -> bool:
    return "\0" not in source and whole_reader(Path(source)) is None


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


def _like_the_first(table: Table, names: list[str], first: Path) -> Table:
    matched, missing = table.with_columns(names)
    if missing:
        message = f"this file lacks columns that {first.name} has: {listing(map(shorten, missing))}"
        raise failure("unknown-column", table.files[0], message)
    columns = {name: matched.columns[name] for name in names}
    return replace(matched, columns=columns, bookkeeping=matched.bookkeeping.intersection(names))
