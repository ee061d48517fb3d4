"""Which reader reads which file. A new format is one entry here."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path

from ...common.diagnostics import failure
from ...plan import Reading
from ..table import SourceTables, Table
from .arrays import read_idx_folder, read_npz
from .delimited import read_delimited
from .layout import Expected
from .parquet import read_parquet
from .records import read_json, read_json_lines
from .text_files import content_suffix, open_bytes
from .tidy import tidied

BatchReader = Callable[[Path, Reading, Expected], Iterator[Table]]
"""It gives at least one table, even of no rows."""
WholeReader = Callable[[Path, Reading], SourceTables]
"""For a source that may have validation and test parts of its own."""


def _text(path: Path, reading: Reading, expected: Expected) -> Iterator[Table]:
    return tidied(lambda: read_delimited(path, reading, expected), can_repeat=path.is_file())


def _workbook(path: Path, reading: Reading, expected: Expected) -> Iterator[Table]:
    from .workbooks import read_workbook

    return tidied(lambda: read_workbook(path, reading, expected))


_SUFFIXES: dict[str, BatchReader] = {
    ".csv .tsv .tab .txt .psv .dat .data": _text,
    ".parquet .pq": lambda path, reading, expected: read_parquet(path, reading, expected.wanted),
    ".json": lambda path, reading, expected: read_json(path, reading, expected.wanted),
    ".jsonl .ndjson": lambda path, reading, expected: read_json_lines(path, reading, expected.wanted),
    ".xlsx .xlsm .xls .ods": _workbook,
}
BATCH_READERS = {suffix: reader for suffixes, reader in _SUFFIXES.items() for suffix in suffixes.split()}
WHOLE_READERS: dict[str, WholeReader] = {".npz": read_npz}


def whole_reader(path: Path) -> WholeReader | None:
    """None for a source that comes in batches."""
    return read_idx_folder if path.is_dir() else WHOLE_READERS.get(path.suffix.lower())


def batch_reader(path: Path, reading: Reading) -> BatchReader:
    """A file of an unknown kind is taken for delimited text."""
    if reader := BATCH_READERS.get(content_suffix(path)):
        return reader
    if _is_binary(path, reading):
        hint = "the kinds are delimited text such as csv, parquet, json, jsonl, xlsx, npz, and a folder of IDX files"
        raise failure("bad-file", path, "this file is not text, and its name gives no kind that can be read", hint)
    return _text


def _is_binary(path: Path, reading: Reading) -> bool:
    """Text holds no zero bytes, unless it is in an encoding that the spec names. A pipe can be read only once."""
    if reading.encoding != Reading().encoding or not path.is_file():
        return False
    with open_bytes(path) as (content, _):
        start = content.read(8_192)
    return b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
