"""Prices that people can trust, from a table of sales.

The names below are the whole public Python interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from valuer.client import Client
from valuer.errors import InputError, ServiceError, StoreError, ValuerError
from valuer.schemas.results import (
    Caution,
    Classification,
    Comparable,
    Confidence,
    Explanation,
    Interval,
    Valuation,
)
from valuer.schemas.reviews import LoggedValuation, Review

if TYPE_CHECKING:
    from valuer.local import Model, backtest, load, train

__all__ = [
    "Caution",
    "Classification",
    "Client",
    "Comparable",
    "Confidence",
    "Explanation",
    "InputError",
    "Interval",
    "LoggedValuation",
    "Model",
    "Review",
    "ServiceError",
    "StoreError",
    "Valuation",
    "ValuerError",
    "backtest",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    """Models need numba, which is slow to import, so a program with only a Client never loads
    it."""
    if name in __all__:
        return getattr(import_module("valuer.local"), name)
    raise AttributeError(f"module 'valuer' has no attribute {name!r}")
