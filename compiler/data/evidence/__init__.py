"""Signs in the values that a column is an id, a code, or the answer in disguise."""

from .table import TableEvidence

__all__ = ["TableEvidence"]
