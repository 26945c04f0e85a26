"""Finds what is wrong with new rows whatever their prices: signs of a broken or repeated export."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import format_rows, iso_date, join_truncated, quote
from valuer.model.market.identity import ADDRESS, HOME, IDENTIFIER, NO_KEY, PLACE, combine
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import Concern, Note
from valuer_training.intake.exclusions import SCREENED, Reason
from valuer_training.update.gate import MIN_ROWS
from valuer_training.update.merge import Merged
from valuer_training.update.reading import NewSales

MAX_SHARE = 0.5  # Of the rows, which may be left out, or look like known sales.
MAX_DAYS_AHEAD = 31
NEARLY_ALL, IMPORTANT = 0.9, 0.1  # A share of the rows, and one of the target's variance.
LONG_PAUSE_DAYS = 270


def row_faults(new: NewSales, merged: Merged, notes: list[Note]) -> Iterator[str]:
    """The causes for which an update is held back. Lesser doubts are added to `notes`."""
    yield from _left_out(new)
    if len(merged.added):
        for check in (_blank_fields, _dates, _lookalikes):
            yield from check(merged, notes)


def _left_out(new: NewSales) -> Iterator[str]:
    expected = *SCREENED, Reason.BEYOND_LIMITS, Reason.NOT_KEPT, Reason.TOTALS
    lost = sum(r < new.file_rows and why not in expected for r, why in new.excluded.reasons.items())
    if lost >= max(MIN_ROWS, MAX_SHARE * new.file_rows):
        yield f"{lost:,} of the {new.file_rows:,} rows cannot be used, for the causes in the notes"


def _blank_fields(merged: Merged, notes: list[Note]) -> Iterator[str]:
    is_blank = np.isnan(merged.sales.raw_features)
    now, before = (is_blank[rows].mean(axis=0) for rows in (merged.added, _known(merged)))
    for position, field in enumerate(merged.schema.fields if len(merged.added) >= MIN_ROWS else ()):
        if min(now[position], 1 - before[position]) >= NEARLY_ALL:
            cause = f"is blank in {now[position]:.0%} of the new sales, and in few known ones"
            if field.importance >= IMPORTANT:
                yield f"{quote(field.name)} {cause}"
            else:
                notes.append(Note(f"{quote(field.name)} {cause}.", Concern.HIGH))


def _dates(merged: Merged, notes: list[Note]) -> Iterator[str]:
    if not merged.schema.date:
        return
    days, last = (
        merged.sales.days[merged.added],
        non_missing(merged.sales.days[_known(merged)]).max(),
    )
    ahead = merged.added[days > max(datetime.now(UTC).toordinal(), last) + MAX_DAYS_AHEAD]
    if len(ahead) >= MIN_ROWS:
        yield f"{len(ahead):,} of the new sales are dated in the future: {_listed(merged, ahead)}"
    elif days.min() > last + LONG_PAUSE_DAYS:
        pause = f"No sale lies between {iso_date(last)} and {iso_date(days.min())}."
        notes.append(Note(f"{pause} Check the year.", Concern.HIGH))


def _lookalikes(merged: Merged, notes: list[Note]) -> Iterator[str]:
    """New sales that are a known one but for the date, the identifier or some field."""
    sales, known, added = merged.sales, _known(merged), merged.added

    def alike(column: int, *others: Floats) -> Bools:
        keys = combine(sales.keys[:, column], *others)
        return np.asarray(np.isin(keys[added], keys[known]) & (sales.keys[added, column] != NO_KEY))

    named = alike(IDENTIFIER, *[sales.prices] * bool(merged.schema.date))
    same = alike(IDENTIFIER, sales.prices) | alike(HOME, sales.prices)
    if merged.schema.date:
        same |= alike(ADDRESS, sales.prices, sales.days) | alike(PLACE, sales.prices, sales.days)
    if merged.schema.target.is_price and same.sum() >= max(MIN_ROWS, MAX_SHARE * len(added)):
        yield (
            f"{same.sum():,} of {len(added):,} new sales have the price of a known sale of the "
            "same home, with another date, identifier or field: "
            f"{_listed(merged, added[same])}. If the known ones are wrong, go back a version"
        )
    elif named.any():
        what = "the identifier and the price" if merged.schema.date else "the identifier"
        found = f"Added {format_rows(named.sum())} with {what} of a known sale"
        advice = "If that is the same sale, take one out with [[remove]]."
        notes.append(Note(f"{found}: {_listed(merged, added[named])}. {advice}", Concern.HIGH))


def _known(merged: Merged) -> Ints:
    return np.setdiff1d(np.flatnonzero(merged.sales.on_record), list(merged.lines))


def _listed(merged: Merged, rows: Ints) -> str:
    return join_truncated((merged.lines[row] for row in rows.tolist()), 3, "; ")
