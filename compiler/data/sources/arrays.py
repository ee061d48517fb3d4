"""Readers for NumPy arrays: npz files and folders of IDX files."""

import gzip
import re
import zlib
from collections.abc import Mapping
from math import prod
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.wording import listing, plural, shorten
from ...plan import Reading
from ..matrices import Array
from ..table import SourceTables, Table, refuse_if_too_large

_PARTS = {"train": "train", "test": "test"} | dict.fromkeys(("val", "valid", "validation", "dev"), "validation")
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_NAME = re.compile(r"(train|t10k|test)[-_](image|label)s[-._]idx\d-\w+(\.gz)?$", re.IGNORECASE)


def table_of_arrays(arrays: Mapping[str, Array], file: object, reading: Reading) -> Table:
    """Each array is a column. Rows of more than one value are flattened into vectors."""
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = listing(f"`{shorten(name)}` has {len(array):,}" for name, array in arrays.items())
        raise failure("bad-file", file, f"the columns differ in their number of rows: {lengths}")
    return Table.of({name: series_of_array(name, array, file) for name, array in arrays.items()}, file, reading)


def series_of_array(name: str, array: Array, file: object) -> pl.Series:
    width = prod(array.shape[1:])
    if array.dtype.kind not in ("biufUSMmO" if width == 1 else "biuf") or not width:
        raise failure("column-type", file, f"array `{shorten(name)}` of {array.dtype} cannot be a column")
    if array.dtype.kind in "SO":
        array = np.strings.decode(array, errors="replace") if array.dtype.kind == "S" else array.astype(str)
    elif array.dtype.kind in "Mm" and np.datetime_data(array.dtype) != ("ns", 1):
        array = array.astype(f"{array.dtype.kind}8[us]")
    elif array.dtype == np.float16 or (array.dtype == bool and width > 1):
        array = array.astype(np.float32)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return pl.Series(native.reshape(len(array), width) if width > 1 else native.reshape(-1))


def read_npz(path: Path, reading: Reading) -> SourceTables:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            refuse_if_too_large(sum(member.file_size for member in archive.zip.infolist()) if archive.zip else 0, path)
            arrays = {name: archive[name] for name in archive.files}
    except (BadZipFile, EOFError, zlib.error) as error:
        raise failure("bad-file", path, "this is not a whole npz file: it may be cut short") from error
    except ValueError as error:
        cause = "it holds Python objects, which are never loaded" if "pickle" in str(error) else str(error)
        raise failure("bad-file", path, f"an array cannot be read: {cause}") from error
    arrays = {name: array for name, array in arrays.items() if isinstance(array, np.ndarray) and array.ndim}
    parts = _parts(arrays, path)
    tables = {
        part: table_of_arrays({it: arrays[name] for it, name in names.items()}, path, reading)
        for part, names in parts.items()
    }
    taken = {name for names in parts.values() for name in names.values()}
    if others := [f"`{shorten(name)}`" for name in arrays if name not in taken]:
        tables["train"].notes.append(f"arrays left out, as their names give no part: {listing(others)}")
    return SourceTables(tables["train"], tables.get("test"), tables.get("validation"))


def _parts(arrays: Mapping[str, Array], path: Path) -> dict[str, dict[str, str]]:
    """For each part, the array of each column. Arrays of one length are one table, unless some end in `_train`."""
    whole = {"train": {name: name for name in arrays}}
    if len({len(array) for array in arrays.values()}) < 2 and not any(it.lower().endswith("_train") for it in arrays):
        return whole
    parts: dict[str, dict[str, str]] = {}
    for name in arrays:
        before, _, last = name.rpartition("_")
        first, _, after = name.partition("_")
        column, word = (before, last) if before and last.lower() in _PARTS else (after, first)
        column, part = (column, _PARTS[word.lower()]) if column and word.lower() in _PARTS else (name, "")
        if (other := parts.setdefault(part, {}).setdefault(column, name)) != name:
            message = f"`{shorten(other)}` and `{shorten(name)}` are both the {part} part of `{shorten(column)}`"
            raise failure("bad-file", path, message)
    plain = parts.pop("", {})
    return parts if "train" in parts else (parts | {"train": plain}) if plain else whole


def read_idx_folder(folder: Path, reading: Reading) -> SourceTables:
    files: dict[str, dict[str, Path]] = {"train": {}, "test": {}}
    for path in sorted(folder.iterdir()):
        if (named := _IDX_NAME.search(path.name)) and path.is_file() and not path.name.startswith("."):
            files["train" if named[1].lower() == "train" else "test"].setdefault(named[2].lower(), path)
    if not any(files.values()):
        hints = ["they have names such as train-images-idx3-ubyte.gz", 'for a folder of tables, write "folder/*.csv"']
        raise failure("bad-file", folder, "this folder has no IDX files", *hints)
    tables = []
    for part, found in files.items():
        if len(found) == 1:
            (has, path), lacks = next(iter(found.items())), "labels" if "image" in found else "images"
            raise failure("missing-file", folder, f"the folder has {path.name}, but no {part} {lacks} for those {has}s")
        if found:
            tables.append(
                table_of_arrays({name: _read_idx(path) for name, path in found.items()}, found["label"], reading)
            )
    return SourceTables(*tables)


def _read_idx(path: Path) -> Array:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise failure("bad-file", path, "this gzip file is cut short or damaged", "download it again") from error
    if (
        len(content) < 4
        or content[:2] != b"\0\0"
        or content[2] not in _IDX_TYPES
        or len(content) < 4 + 4 * content[3]
        or not content[3]
    ):
        raise failure("bad-file", path, "this file has no whole IDX header")
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    kind, start = np.dtype(_IDX_TYPES[content[2]]), 4 + 4 * content[3]
    if (found := len(content) - start) != (expected := prod(shape) * kind.itemsize):
        state = "cut short" if found < expected else "too long"
        message = f"this file is {state}: its {plural(shape[0], 'row')} need {expected:,} bytes, and it has {found:,}"
        raise failure("bad-file", path, message)
    return np.frombuffer(content, kind, offset=start).reshape(shape)
