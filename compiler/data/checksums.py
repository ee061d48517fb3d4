"""Checksums that tell whether a run's data has changed."""

import hashlib
from collections.abc import Iterable
from dataclasses import fields

import numpy as np

from ..common.files import sha256_of
from ..plan import DataPlan
from ..plan.origins import InMemory, NamedSet
from .matrices import Examples
from .sources import source_files


def data_checksums(data: DataPlan, parts: Iterable[Examples]) -> list[tuple[str, str]]:
    """Each file's name and SHA-256. Rows that come from no file have that of their encoded values."""
    found = [(path.name, sha256_of(path)) for source in data.paths.values() for path in source_files(source)]
    unfiled = isinstance(data.origin, InMemory | NamedSet)
    return [(str(data.source), _of_examples(parts)), *found] if unfiled else found


def _of_examples(parts: Iterable[Examples]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        values = [getattr(matrix, it.name) for matrix in (*part.inputs, *part.targets) for it in fields(matrix)]
        for value in values if part.weights is None else [*values, part.weights]:
            digest.update(np.ascontiguousarray(value).data)
    return digest.hexdigest()
