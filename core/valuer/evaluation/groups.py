"""Divides rows into groups: one for each code, or ranges of a measure."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import iso_date, quote
from valuer.schemas.display import BLANK, format_amount, group_label
from valuer.schemas.fields import Field, Schema, level_key
from valuer.tables.cells import Cell, text_of
from valuer.tables.numbers import read_numbers

RANGES = 5
FEW_VALUES = 20  # Up to so many, as of bedrooms, each value of a measure is a group.
MAX_GROUPS = 1_000  # Past so many, the smallest are pooled.
MIN_JUDGED_ROWS = 30

Groups = dict[str, Ints]  # Each group's rows by its name, in order.


class Grouping(NamedTuple):
    """The groups that one column, or a built-in name such as `month`, makes."""

    by: str
    groups: Groups


def in_group(by: str, name: str) -> str:
    """The opening of a sentence on a group."""
    is_range = " " in name and any(map(str.isdigit, name))
    column = f"{by} " if is_range else group_label(by, name).removesuffix(name)
    return f"In {column}{quote(name)}"


def in_order(names: Sequence[str]) -> list[str]:
    """Numbers by their size, and any other names by the alphabet. A blank comes last."""
    values, unparsed = read_numbers([name * (name != BLANK) for name in names], ".")
    if unparsed.any():
        return sorted(names, key=lambda name: (name == BLANK, level_key(name)))
    return [names[slot] for slot in np.argsort(values, kind="stable")]


def groups_of(cells: Sequence[Cell]) -> Groups:
    """A group for each code. Spellings of one code, as `North` and `NORTH`, are one group."""
    texts, spellings = list(map(text_of, cells)), dict[str, str]()
    names = {
        text: spellings.setdefault(level_key(text), text.strip() or BLANK)
        for text in dict.fromkeys(texts)
    }
    rows = defaultdict[str, list[int]](list)
    for row, text in enumerate(texts):
        rows[names[text]].append(row)
    order = in_order(list(rows))
    kept = set(sorted(order, key=lambda name: -len(rows[name]))[:MAX_GROUPS])
    groups = {name: np.array(rows[name]) for name in order if name in kept}
    others = [row for name in order if name not in kept for row in rows[name]]
    return groups | ({"(others)": np.array(others)} if others else {})


def is_measure(values: Floats, field: Field | None, schema: Schema | None) -> bool:
    """Whether a column's numbers are amounts and not codes. If it is no `field` of the model, only
    fractions show that."""
    distinct = np.unique(values[~np.isnan(values)])
    if field and schema:
        is_code = field.kind != "number" or field.factor == schema.location_factor
        return len(distinct) > FEW_VALUES and not is_code
    return len(distinct) > FEW_VALUES and bool((distinct % 1).any())


class Ranges(NamedTuple):
    """The ranges of a measure. Each holds its lower edge, so equal values stay together."""

    edges: Floats

    @classmethod
    def of(cls, values: Floats) -> "Ranges":
        """Ranges with about a fifth of the values in each."""
        fifths = np.nanquantile(values, np.arange(1, RANGES) / RANGES, method="lower")
        return cls(np.unique([float(f"{edge:.4g}") for edge in fifths]))

    @property
    def names(self) -> list[str]:
        """Each range's name, lowest first, and then BLANK."""
        edges = [f"{edge:,.0f}" if abs(edge) >= 1e4 else f"{edge:g}" for edge in self.edges]
        inner = (f"{low} to under {high}" for low, high in pairwise(edges))
        return [f"under {edges[0]}", *inner, f"{edges[-1]} or more", BLANK]

    def slots(self, values: Floats) -> Ints:
        """Each value's position in `names`."""
        return np.where(
            np.isnan(values), len(self.edges) + 1, self.edges.searchsorted(values, "right")
        )


def ranges_of(values: Floats) -> Groups:
    """A group for each range of a measure."""
    ranges = Ranges.of(values)
    slots = ranges.slots(values)
    return {ranges.names[slot]: np.flatnonzero(slots == slot) for slot in np.unique(slots)}


def month_groups(days: Floats) -> Groups:
    """A group for each calendar month of some ordinal days."""
    return groups_of([iso_date(day)[:7] if day == day else "" for day in days.tolist()])


def bands_of(values: Floats, unit: str | None, count: int = RANGES) -> Groups:
    """Equal shares of the rows by some amounts, lowest first."""
    groups = Groups()
    for rows in filter(len, np.array_split(np.argsort(values, kind="stable"), count)):
        name = " to ".join(format_amount(values[row], unit) for row in rows[[0, -1]])
        groups[name] = np.r_[groups.get(name, rows[:0]), rows]
    return groups


def field_groups(field: Field, values: Floats, schema: Schema) -> Groups:
    """The groups of one of a model's fields, from its values."""
    if field.kind == "date":
        return month_groups(values)
    if is_measure(values, field, schema):
        return ranges_of(values)
    return groups_of(list(map(field.decode, values.tolist())))


def usual_fields(schema: Schema, values: Floats) -> list[Field]:
    """The fields that rows are grouped by unless others are asked for: the district, and the kind
    of property. `values` has a column per field.

    The district is the field of place with the most groups that are large enough to judge, among
    those whose large groups hold most rows; or else that with the fewest groups.
    """

    def merit(field: Field) -> tuple[int, int]:
        _, counts = np.unique(values[:, schema.positions[field.name]], return_counts=True)
        large = counts[counts >= MIN_JUDGED_ROWS]
        return len(large) * bool(2 * large.sum() > len(values)), -len(counts)

    places = [f for f in schema.fields if f.factor == schema.location_factor]
    districts = sorted((f for f in places if f.describes != "address"), key=merit)[-1:]
    kinds = [f for f in schema.fields if f.name == schema.strata and f not in districts]
    return [*districts, *kinds]
