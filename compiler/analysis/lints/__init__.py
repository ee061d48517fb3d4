"""Checks for specs that are legal but wrong, or very likely so. Each skips what a reported mistake hides."""

from . import columns, layers, scales, splits, training
from .subject import Subject

__all__ = ["Subject", "lint"]

CHECKS = (*layers.CHECKS, *scales.CHECKS, *columns.CHECKS, *splits.CHECKS, *training.CHECKS)


def lint(subject: Subject) -> None:
    for check in CHECKS:
        check(subject)
