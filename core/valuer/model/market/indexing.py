"""Makes the index of a model's properties, and their register, from its sales and its roll."""

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market import identity
from valuer.model.market.addresses import without_unit
from valuer.model.market.identity import (
    ADDRESS,
    IDENTIFIER,
    NO_KEY,
    SHARED,
    UNKNOWN,
    look_up,
    sole_owners,
)
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.register import Records, Register
from valuer.model.market.roll import (
    Roll,
    RollKeys,
    address_owners,
    as_of,
    first_owners,
    identifier_owners,
)
from valuer.model.market.sales_table import SalesTable
from valuer.model.market.word_index import WordIndex
from valuer.schemas.fields import Schema

MAX_COMPARED_RECORDS = 20_000
# A field is a building's if this share of pairs of its sales agree, among at least so many pairs.
OF_BUILDING, MIN_NEIGHBOURS = 0.98, 50

Owners = tuple[Ints, Ints]  # As `sole_owners` gives them.


def index_properties(
    schema: Schema, sales: SalesTable, roll: Roll, checked: Ints, tolerance: float
) -> tuple[PropertyIndex, Register]:
    """`checked` and `tolerance` are those of `PropertyIndex`. Where the roll and the sales give a
    key to different properties, the roll wins."""
    listed = RollKeys(list(roll.ids), list(roll.addresses))
    entries, is_building = _entries(sales, listed, len(roll))
    records = Records(schema, sales, roll, entries)
    owners = np.where(np.r_[is_building, True][entries], SHARED, entries)
    home_fields, rows = _home_fields(schema), np.flatnonzero(owners >= 0)
    by_key = [
        _buildings([*roll.addresses, *sales.addresses], np.r_[: len(roll), entries]),
        listed.by_id,
        listed.by_address,
        identifier_owners(sales.ids, owners[: len(sales.ids)]),
        address_owners(
            sales.addresses, np.where(entries < 0, SHARED, entries)[: len(sales.addresses)]
        ),
        *([_place_owners(schema, sales, roll, owners, home_fields)] if len(home_fields) else []),
    ]
    hashes, of_slots = first_owners(by_key)
    numbers = np.full(len(is_building) - SHARED, NO_PROPERTY)  # The last are for SHARED.
    numbers[entries[rows]] = sales.properties[rows]

    def latest(some: Ints) -> Floats:
        return records.at(some, np.full(len(some), np.nan_to_num(sales.days).max()))[0]

    expected = latest(of_slots.clip(0))[:, checked] if len(checked) else np.zeros((len(hashes), 0))
    sample = latest(np.arange(0, len(is_building), len(is_building) // MAX_COMPARED_RECORDS + 1))
    words = WordIndex.of(map(records.names, range(len(is_building))))
    of_building = _of_building(schema, sales, np.where(owners == SHARED, entries, UNKNOWN))
    by_field = _chance_of_agreeing(sample), of_building
    index = PropertyIndex(hashes, numbers[of_slots], checked, expected, tolerance, home_fields)
    return index, Register(roll, is_building, of_slots, entries, words, *by_field)


def _entries(sales: SalesTable, listed: RollKeys, listed_count: int) -> tuple[Ints, Bools]:
    """Each sale's entry, and whether each entry is a building. A sale that names nothing, or that
    is not on record, has none."""
    keys, blanks = sales.keys, [""] * len(sales)
    unnamed = identity.in_building(keys, sales.days) & (keys[:, IDENTIFIER] == NO_KEY)
    in_roll = listed.rows_of(sales.ids or blanks, sales.addresses or blanks)
    in_building = unnamed & (keys[:, ADDRESS] != NO_KEY) & (in_roll < 0)
    owners = np.where(in_building, keys[:, ADDRESS], identity.property_numbers(keys, sales.days))
    has_id = keys[:, IDENTIFIER] != NO_KEY
    if not has_id.any():  # Row numbers make no key, but a caller may still ask by them.
        has_id = identity.text_keys(sales.ids or blanks) != NO_KEY
    rows = np.flatnonzero((in_roll < 0) & sales.on_record & (~unnamed | in_building | has_id))
    distinct, slots = np.unique(owners[rows], return_inverse=True)
    entries = np.where(sales.on_record, in_roll.clip(UNKNOWN), UNKNOWN)
    entries[rows] = listed_count + slots
    is_building = np.zeros(listed_count + len(distinct), np.bool_)
    is_building[entries[rows]] = in_building[rows]
    return entries, is_building


def _buildings(addresses: list[str], entries: Ints) -> Owners:
    """The keys of the addresses at which several entries have a unit. Such an address names the
    building, even if one flat is recorded under it without its unit."""
    keys, owners = address_owners(list(map(without_unit, addresses)), entries[: len(addresses)])
    return keys[owners == SHARED], owners[owners == SHARED]


def _home_fields(schema: Schema) -> Ints:
    """A caller may leave out an optional field, so the key of a place and its home has none."""
    required = [position for position in schema.lasting if not schema.fields[position].optional]
    return np.array(
        sorted({*required, *schema.coordinates}) if schema.coordinates else [], np.int64
    )


def _place_owners(
    schema: Schema, sales: SalesTable, roll: Roll, owners: Ints, home_fields: Ints
) -> Owners:
    """The keys of the homes that have a place to themselves. `owners` are those of the sales."""
    recorded, every = sales.on_record, np.arange(len(roll))
    values = np.r_[roll.values, sales.raw_features[recorded, : len(schema.fields)]]
    coordinates, owners = np.array(schema.coordinates), np.r_[every, owners[recorded]]
    places = identity.home_keys(values, coordinates)
    places[np.isnan(values[:, coordinates]).any(axis=1)] = NO_KEY
    alone = look_up(*sole_owners(places, owners), places) >= 0
    return sole_owners(identity.home_keys(values, home_fields)[alone], owners[alone])


def _of_building(schema: Schema, sales: SalesTable, buildings: Ints) -> Bools:
    """Whether each field nearly always agrees between a sale and the next in its building.

    `buildings` has each sale's entry, or a negative number if it is in none.
    """
    rows = np.flatnonzero(buildings >= 0)
    rows = rows[np.argsort(buildings[rows], kind="stable")]
    values, days = sales.raw_features[rows, : len(schema.fields)], sales.days[rows]
    values = as_of(schema, values, days, np.full(len(rows), np.nan_to_num(days).max(initial=0)))
    gaps = np.abs(np.diff(values, axis=0))[np.diff(buildings[rows]) == 0]
    agreeing = (gaps <= [abs(field.yearly_change) for field in schema.fields]).sum(axis=0)
    return np.asarray((agreeing >= OF_BUILDING * len(gaps)) & (len(gaps) >= MIN_NEIGHBOURS))


def _chance_of_agreeing(records: Floats) -> Floats:
    counts = (np.unique(column[~np.isnan(column)], return_counts=True)[1] for column in records.T)
    return np.array([((n**2).sum() + 1) / (n.sum() ** 2 + 1) for n in counts])
