"""Finds the two coordinates: by the spec, by their names, by their values, or in one column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.tables.numbers import decimal_votes, read_numbers
from valuer.tables.points import parse_point
from valuer.tables.table import Table
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.profile import SAMPLE
from valuer_training.intake.rules import ASKED, Column, holds_points
from valuer_training.intake.vocabulary import nearly_says, says

MAX_DEGREES = {Role.LATITUDE: 90, Role.LONGITUDE: 180}  # Either side of zero.
MAX_MISTYPED = 0.05  # The share of a coordinate's cells that may be out of bounds.
MIN_PROJECTED = 1_000  # A projected coordinate's usual size is at least this.
MAX_SPAN_DEGREES = 3.0  # Of coordinates that are known by their values alone.

_NAMED = (
    {"latitude": Role.LATITUDE, "longitude": Role.LONGITUDE},
    {"easting": Role.X, "northing": Role.Y},
)


def with_split_point(table: Table, spec: Spec) -> tuple[Table, Spec, tuple[str, ...]]:
    """If one column holds both coordinates and no other holds either: the table with a column for
    each, a spec that names those, and the three names."""
    asked = [*filter(None, [spec.latitude, spec.longitude, spec.y, spec.x])]
    if table.match(asked) or (spec.features and not asked):
        return table, spec, ()
    ignored = table.match([*spec.ignore, *spec.categorical]).values()
    for position, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
        column = Column(name, cells[:: len(cells) // SAMPLE + 1])
        if position in ignored or not holds_points(column):
            continue
        others = [other for other in table.names if other != name]
        if any(all(any(says(n, topic) for n in others) for topic in pair) for pair in _NAMED):
            break
        points = filter(None, map(parse_point, column.counts))
        is_projected = np.median([abs(east) for _, east in points]) >= MIN_PROJECTED
        keys = ("y", "x") if is_projected else ("latitude", "longitude")
        if set(asked) <= set(keys) and not table.match(keys):
            names = name.strip(), *keys
            return table.with_point(names), spec.changed(**{key: key for key in keys}), names
    return table, spec, ()


def with_point_roles(
    roles: Mapping[int, ColumnRole], point: Sequence[str]
) -> dict[int, ColumnRole]:
    """The roles, saying which coordinates were taken from a column of places."""
    return {
        position: replace(chosen, reason=f"taken from {quote(point[0])}; see [[ignore]]")
        if chosen.column in point[1:]
        else chosen
        for position, chosen in roles.items()
    }


def order_notes(table: Table, point: Sequence[str]) -> Iterator[Note]:
    """A note if a column of bare pairs would make sense the other way round too."""
    if len(positions := table.match(point)) < 3:
        return
    texts, north, east = (table.columns[positions[name]] for name in point)
    row = next(row for row, cell in enumerate(north) if isinstance(cell, float))
    if "point" not in texts[row].casefold() and abs(east[row]) <= MAX_DEGREES[Role.LATITUDE]:
        yield Note(
            f"By {quote(point[0])}, the sales lie near latitude {north[row]:.0f} and longitude "
            f"{east[row]:.0f}. If it starts with the longitude, its name must be like lon_lat.",
            Concern.MEDIUM,
        )


def find_coordinates(
    columns: Mapping[int, Column], roles: Mapping[int, ColumnRole], spec: Spec
) -> dict[int, ColumnRole]:
    """The roles of the two coordinates, if the table has them."""
    numbers = {c.column: p for p, c in roles.items() if c.role == Role.NUMBER}

    @cache
    def values(name: str) -> Floats:
        cells = columns[numbers[name]].cells
        return non_missing(read_numbers(cells, decimal_votes(cells).shown).values)

    def assigned(names: Sequence[str], pair: Sequence[Role], why: str) -> dict[int, ColumnRole]:
        return {numbers[n]: ColumnRole(n, role, why) for n, role in zip(names, pair, strict=True)}

    if spec.x and spec.y:
        return assigned((spec.x, spec.y), (Role.X, Role.Y), ASKED)
    if spec.latitude and spec.longitude:
        for name, role in zip((spec.latitude, spec.longitude), MAX_DEGREES, strict=True):
            if not _within(values(name), role):
                raise InputError(
                    f"column {quote(name)}: a {role} lies within ±{MAX_DEGREES[role]} degrees. "
                    "Are the coordinates swapped? For metres or feet, give [[x]] and [[y]]."
                )
        return assigned((spec.latitude, spec.longitude), list(MAX_DEGREES), ASKED)

    def shortest(topic: str, role: Role) -> str:
        fitting = (n for n in numbers if nearly_says(n, topic) and _within(values(n), role))
        return min(fitting, key=len, default="")

    for topics in _NAMED:
        names = [shortest(topic, role) for topic, role in topics.items()]
        if all(names) and names[0] != names[1]:
            return assigned(names, list(topics.values()), "its name and range say so")
    for one, other in pairwise([] if spec.features else numbers):
        adjacent = numbers[other] == numbers[one] + 1
        if adjacent and _looks_like_degrees(values(one)) and _looks_like_degrees(values(other)):
            x_first = not _within(values(one), Role.LATITUDE) or says(one, "easting")
            names = [other, one] if x_first else [one, other]
            if _within(values(names[0]), Role.LATITUDE):
                return assigned(names, list(MAX_DEGREES), "its values look so")
    return {}


def _within(values: Floats, role: Role) -> bool:
    if role in MAX_DEGREES:
        beyond = int((np.abs(values) > MAX_DEGREES[role]).sum())
        return beyond <= max(MAX_MISTYPED * len(values), 1)
    return bool(np.median(np.abs(values)) >= MIN_PROJECTED)


def _looks_like_degrees(values: Floats) -> bool:
    """Finely given, and close together far from zero."""
    low, high = np.quantile(values, [0.02, 0.98])
    fine = np.mean(np.abs(values * 100 - np.round(values * 100)) > 1e-6) > 0.8
    narrow = 0 < high - low < min(MAX_SPAN_DEGREES, abs(low) / 20)
    return bool(len(values) >= 20 and fine and narrow and max(-low, high) <= 180)
