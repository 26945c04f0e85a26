"""Finds the two coordinate columns: by the spec, by their names, or by their values."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.tables.numbers import decimal_votes, read_numbers
from valuer.tables.table import Table
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.names import EASTING, LATITUDE, LONGITUDE, NORTHING, nearly_says, says

MAX_DEGREES = {Role.LATITUDE: 90, Role.LONGITUDE: 180}  # Either side of zero.
MAX_MISTYPED = 0.05  # The share of a coordinate's cells that may be out of bounds.
MIN_PROJECTED = 1_000  # A projected coordinate's usual size is at least this.
MAX_SPAN_DEGREES = 3.0  # Of coordinates that are known by their values alone.


def find_coordinates(
    table: Table, roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    numbers = {own.column: p for p, own in roles.items() if own.role == Role.NUMBER}

    @cache
    def values(name: str) -> Floats:
        cells = table.columns[numbers[name]]
        return non_missing(read_numbers(cells, decimal_votes(cells).shown).values)

    def assigned(names: Sequence[str], own: Sequence[Role], why: str) -> dict[int, ColumnRole]:
        return {numbers[n]: ColumnRole(n, role, why) for n, role in zip(names, own, strict=True)}

    if spec.x and spec.y:
        return assigned((spec.x, spec.y), (Role.X, Role.Y), "as asked")
    if spec.latitude and spec.longitude:
        for name, role in zip((spec.latitude, spec.longitude), MAX_DEGREES, strict=True):
            if not _within(values(name), role):
                raise InputError(
                    f"column {quote(name)}: a {role} lies within ±{MAX_DEGREES[role]} degrees. "
                    "Are the "
                    "coordinates swapped? For metres or feet, give [[x]] and [[y]]."
                )
        return assigned((spec.latitude, spec.longitude), list(MAX_DEGREES), "as asked")
    for vocabularies, own in (
        ((LATITUDE, LONGITUDE), list(MAX_DEGREES)),
        ((EASTING, NORTHING), (Role.X, Role.Y)),
    ):
        names = [
            min(
                (n for n in numbers if nearly_says(n, vocabulary) and _within(values(n), role)),
                key=len,
                default="",
            )
            for vocabulary, role in zip(vocabularies, own, strict=True)
        ]
        if all(names) and names[0] != names[1]:
            return assigned(names, own, "its name and range say so")
    for one, other in pairwise([] if spec.features else numbers):
        if (
            numbers[other] == numbers[one] + 1
            and _looks_like_degrees(values(one))
            and _looks_like_degrees(values(other))
        ):
            x_first = not _within(values(one), Role.LATITUDE) or says(one, EASTING)
            if _within(values(other if x_first else one), Role.LATITUDE):
                return assigned(
                    (other, one) if x_first else (one, other),
                    list(MAX_DEGREES),
                    "its values look so",
                )
    return {}


def _within(values: Floats, role: Role) -> bool:
    if role in MAX_DEGREES:
        return bool(
            (np.abs(values) > MAX_DEGREES[role]).sum() <= max(MAX_MISTYPED * len(values), 1)
        )
    return bool(np.median(np.abs(values)) >= MIN_PROJECTED)


def _looks_like_degrees(values: Floats) -> bool:
    """Finely given, and close together far from zero."""
    low, high = np.quantile(values, [0.02, 0.98])
    fine = np.mean(np.abs(values * 100 - np.round(values * 100)) > 1e-6) > 0.8
    narrow = 0 < high - low < min(MAX_SPAN_DEGREES, abs(low) / 20)
    return bool(len(values) >= 20 and fine and narrow and max(-low, high) <= 180)
