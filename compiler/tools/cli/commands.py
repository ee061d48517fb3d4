"""Every command, registered."""

from . import editing, exchange, specs, training, using
from .shell import app

__all__ = ["app", "editing", "exchange", "specs", "training", "using"]
