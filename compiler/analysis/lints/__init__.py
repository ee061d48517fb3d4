"""Checks for specs that are legal but wrong, or very likely so. Each skips what a reported mistake hides."""

from . import columns, layers, scales, splits, training
from .subject import Subject

__all__ = ["Subject", "lint"]

CHECKS = (*layers.CHECKS, *scales.CHECKS, *columns.CHECKS, *splits.CHECKS, *training.CHECKS)


def lint(subject: Subject, quick: bool) -> None:
    """`quick` leaves out the search for ids and leaks, which reads every input column and can only warn."""
    for check in CHECKS:
        if not (quick and check is columns.ids_and_leaks):
            check(subject)
