"""Sets new sales against known ones: which are repeats, which are corrections, and which are new.

Training, the log and `update` all go through this module.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Ints
from valuer.model.market import identity
from valuer.model.market.identity import (
    ADDRESS,
    HOME,
    IDENTIFIER,
    NO_KEY,
    combine,
    first_rows,
    occurrences,
    owner_keys,
    text_keys,
)
from valuer.model.market.sales_table import NO_SALE, UNKNOWN_DATE, SalesTable

# A guessed date lies within so many days of the true one. The second figure holds where the prices
# differ; and in a building, whose like flats sell for like prices, if the true date is the later.
GUESS_DAYS, NEAR_GUESS_DAYS = 366, 92


class Match(NamedTuple):
    """How some new sales stand to the known ones. Each array has an entry for each new row."""

    known_rows: Ints  # The known row that has its sale at its price, or NO_SALE.
    first_copies: Ints  # The first new row that has its sale at its price.
    first_of_sale: Ints  # The first new row that has its sale, at any price.
    corrected: dict[int, int]  # The known rows that are replaced, each with its new row.

    @property
    def added(self) -> Ints:
        """The new rows that are not known, and repeat no earlier one."""
        is_first = self.first_copies == np.arange(len(self.first_copies))
        return np.flatnonzero(is_first & (self.known_rows == NO_SALE))

    @property
    def conflicting(self) -> Ints:
        """The added rows that disagree with another new row on one sale, and so replace none."""
        disputed = self.first_of_sale[self.first_of_sale != self.first_copies]
        return self.added[np.isin(self.first_of_sale[self.added], disputed)]


def repeats(sales: SalesTable, sources: Ints | None = None) -> Bools:
    """Whether each row gives an earlier row's sale again. `sources` has a key for each file.

    In a building, equal rows of one file are different sales.
    """
    shared = identity.in_building(sales.keys, sales.days)
    owners = owner_keys(sales.keys, shared)
    return np.asarray(occurrences(_priced(sales, owners, sources, shared)) > 0)


def contains(known: SalesTable, new: SalesTable) -> Bools:
    """Whether each new sale is a usable known one, at its price, by identifier or by fields."""
    shared = _in_buildings(known, new)
    by_property, by_home = _find(*_with_dates_agreed(known, new, shared), None, *shared)
    return np.asarray(np.r_[known.usable, False][np.where(by_property < 0, by_home, by_property)])


def match(
    known: SalesTable,
    new: SalesTable,
    sources: Ints | None = None,
    others: SalesTable | None = None,
) -> Match:
    """Set `new` against `known`. `sources` is as in `repeats`. `others` are further sales of the
    market, which only help to tell what is a building.

    Two rows that are alike but for their identifiers, or their addresses, are different sales.
    """
    known_shared, new_shared = shared = _in_buildings(known, new, others)
    known, new = _with_dates_agreed(known, new, shared)
    by_property, by_home = _find(known, new, sources, *shared)
    for column in (IDENTIFIER, ADDRESS):
        ours, theirs = np.r_[known.keys[:, column], NO_KEY][by_home], new.keys[:, column]
        by_home[(ours != NO_KEY) & (theirs != NO_KEY) & (ours != theirs)] = NO_SALE
    copies = first_rows(_priced(new, owner_keys(new.keys, new_shared), sources, new_shared))
    ours, theirs = _sale_keys(known, known.current & ~known_shared), _sale_keys(new, ~new_shared)
    firsts = [np.where(keys == NO_KEY, copies, first_rows(keys)) for keys in theirs.T]
    known_rows = np.where(by_property == NO_SALE, by_home, by_property)
    matched = Match(known_rows, copies, np.minimum(*firsts)[copies], {})
    rows = np.setdiff1d(matched.added, matched.conflicting).tolist()
    by_key = {key: row for row in rows for key in theirs[row].tolist() if key != NO_KEY}
    pairs = np.argwhere(np.isin(ours, list(by_key))).tolist()
    return matched._replace(corrected={row: by_key[ours[row, column]] for row, column in pairs})


def newly_dated(known: SalesTable, new: SalesTable, matched: Match) -> dict[int, int]:
    """The known rows whose date is in doubt, each with a new row that gives the true one."""
    rows = np.r_[~known.has_true_date, False][matched.known_rows] & new.has_true_date
    return {int(matched.known_rows[row]): row for row in np.flatnonzero(rows).tolist()}


def unused_ids(sales: SalesTable, taken: Callable[[set[str]], Collection[str]]) -> list[str]:
    """An id for each sale: its fixed one, or else as `SalesTable.sale_ids` would make it.

    `taken` says which of some ids belong to other sales.
    """
    ids, used = [""] * len(sales), set[str]()
    numbered = (sales.numbered_ids(attempt**2) for attempt in count())
    for choices in chain(filter(None, [sales.fixed_ids, sales.own_ids]), numbered):
        rows = [row for row, choice in enumerate(choices) if choice and not ids[row]]
        used.update(taken({choices[row] for row in rows}))
        for row in rows:
            if choices[row] not in used:
                ids[row] = choices[row]
                used.add(choices[row])
        if all(ids):
            break
    return ids


def _in_buildings(
    known: SalesTable, new: SalesTable, others: SalesTable | None = None
) -> list[Bools]:
    """`identity.in_building` for the first two tables' rows, by what all show together."""
    tables = [known, new] if others is None else [known, new, others]
    # The part of a day keeps a row whose fields were corrected from looking like a second home.
    days = np.concatenate([table.days + number / 4 for number, table in enumerate(tables)])
    shared = identity.in_building(np.concatenate([table.keys for table in tables]), days)
    return np.split(shared, [len(known), len(known) + len(new)])[:2]


def _with_dates_agreed(
    known: SalesTable, new: SalesTable, shared: list[Bools]
) -> tuple[SalesTable, SalesTable]:
    """Both tables, where a row whose date is in doubt takes that of a row with its property and
    its price. So the two are one sale. Failing that, a guess takes a near date of its property."""
    if (is_true := np.r_[known.has_true_date, new.has_true_date]).all():
        return known, new
    days, in_building = np.r_[known.days, new.days], np.concatenate(shared)
    doubts = [*(known.date_doubts or [""] * len(known)), *(new.date_doubts or [""] * len(new))]
    owners = owner_keys(np.r_[known.keys, new.keys], in_building)
    keys, dates = (
        combine(owners, np.r_[known.prices, new.prices]),
        defaultdict[int, list[float]](list),
    )
    is_current = np.r_[known.current, new.current]
    for row in np.flatnonzero(is_true & is_current & np.isin(owners, owners[~is_true])).tolist():
        dates[keys[row]].append(days[row])
        dates[owners[row]].append(days[row])

    def gaps(row: int, key: int, least: float, most: float) -> list[float]:
        return [gap for day in dates[key] if least <= (gap := day - days[row]) <= most]

    for row in np.flatnonzero(~is_true & is_current).tolist():
        if in_building[row]:
            days[row] += min(gaps(row, keys[row], 0, NEAR_GUESS_DAYS), default=0)
            continue
        if doubts[row] == UNKNOWN_DATE:  # Training, too, may have had the sale without a date.
            found = gaps(row, keys[row], -np.inf, np.inf) or [d for d in dates[keys[row]] if d != d]
        else:
            found = gaps(row, keys[row], -GUESS_DAYS, GUESS_DAYS)
            found = found or gaps(row, owners[row], -NEAR_GUESS_DAYS, NEAR_GUESS_DAYS)
        days[row] += min(found, key=abs, default=0)
        dates[keys[row]].append(days[row])
    return replace(known, days=days[: len(known)]), replace(new, days=days[len(known) :])


def _priced(sales: SalesTable, owners: Ints, sources: Ints | None, in_building: Bools) -> Ints:
    """A key of each row's owner, date and price, which numbers a building's equal rows."""
    keys = combine(owners, sales.days, sales.prices)
    in_file = keys if sources is None else combine(keys, sources)
    return combine(keys, occurrences(in_file) * in_building)


def _find(
    known: SalesTable, new: SalesTable, sources: Ints | None, known_shared: Bools, new_shared: Bools
) -> list[Ints]:
    """The known row of each new one, or NO_SALE: by its property, and by its fields."""
    rows = np.flatnonzero(np.isin(known.prices, new.prices) & known.current)
    matches, priced = [], known.take(rows, with_texts=False)
    for ours, theirs in (
        (owner_keys(priced.keys, known_shared[rows]), owner_keys(new.keys, new_shared)),
        (priced.keys[:, HOME], new.keys[:, HOME]),
    ):
        keys = combine(ours, priced.days, priced.prices)
        by_key = dict(zip(combine(keys, occurrences(keys)).tolist(), rows.tolist(), strict=True))
        wanted = _priced(new, theirs, sources, new_shared).tolist()
        matches.append(np.array([by_key.get(key, NO_SALE) for key in wanted], np.int64))
    return matches


def _sale_keys(sales: SalesTable, among: Bools) -> Ints:
    """Two keys for each of some rows: of its property with its date, and with its deed."""
    deeds, owners = text_keys(sales.deeds or [""] * len(sales)), owner_keys(sales.keys, ~among)
    known = among[:, None] & np.c_[~np.isnan(sales.days), deeds != NO_KEY]
    return np.where(known, np.c_[combine(owners, sales.days), combine(owners, deeds)], NO_KEY)
