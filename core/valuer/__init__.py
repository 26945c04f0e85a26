"""Prices that people can trust, from a table of sales.

The names below are the whole public Python interface. Every submodule is internal.
"""

from valuer.client import Client
from valuer.errors import InputError, ServiceError, StoreError, ValuerError
from valuer.local import Model, load
from valuer.results import Caution, Classification, Comparable, Explanation, Interval, Valuation

__all__ = [
    "Caution",
    "Classification",
    "Client",
    "Comparable",
    "Explanation",
    "InputError",
    "Interval",
    "Model",
    "ServiceError",
    "StoreError",
    "Valuation",
    "ValuerError",
    "load",
]
