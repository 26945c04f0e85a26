"""Makes the next table of sales from the known ones and the new ones. Nothing is fitted here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Bools, Ints
from valuer.base.text import format_number, format_rows, join_truncated, quote, timestamp
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.model.market.matching import match, newly_dated, unused_ids
from valuer.model.market.sales_table import NO_SALE, REMOVED, SUPERSEDED, SalesTable
from valuer.schemas.fields import Schema
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import Reason
from valuer_training.intake.stored_sales import kept_sales
from valuer_training.update.levels import recoded, with_used_levels
from valuer_training.update.reading import NewSales
from valuer_training.update.screening import is_screened, screened


@dataclass(frozen=True)
class Merged:
    """`sales` starts with the known rows. Each array holds some of its rows."""

    schema: Schema  # The active version's, with the levels that usable sales have added.
    sales: SalesTable
    added: Ints  # New sales that are evidence.
    screened: Ints  # New sales that are not at market.
    corrected: Ints  # Known sales with another price or date.
    dropped: Ints  # Known sales that were withdrawn or removed.
    repeated: int  # The new rows that changed nothing.
    lines: dict[int, str]  # Where each further row came from.

    @property
    def is_changed(self) -> bool:
        """Whether the evidence is another than before."""
        return bool(len(self.added) + len(self.corrected) + len(self.dropped))

    @property
    def other_changes(self) -> str:
        """The counts besides that of the added rows, as the rest of a sentence."""
        rows = {
            "corrected": self.corrected,
            "screened out": self.screened,
            "took out": self.dropped,
        }
        return "".join(f", {what} {len(some):,}" for what, some in rows.items() if len(some))


def merge(
    active: Predictor, spec: Spec, new: NewSales | None, remove: Sequence[str], notes: list[Note]
) -> Merged:
    """Take in the files' rows, then the log's, and then remove the sales with the ids `remove`."""
    known = _with_history(active)
    merger = _Merger(known, notes)
    if new:
        from_log = np.array(list(map(bool, new.logged_at)))
        merger.add(new, ~from_log)
        merger.withdraw(new)
        merger.add(new, from_log & ~new.is_withdrawn)
    merger.remove(remove, active.name)
    sales, wide = merger.sales, new.schema if new else active.schema
    before, after = _rows_by_id(known), _rows_by_id(sales)
    further = {sale_id: row for sale_id, row in after.items() if row >= len(known)}
    replaced = {row: before[sale_id] for sale_id, row in further.items() if sale_id in before}
    fresh = np.array([row for row in further.values() if row not in replaced], np.int64)
    dropped = np.array([row for sale_id, row in before.items() if sale_id not in after], np.int64)
    if further and is_screened(spec, wide, known):
        sales = screened(sales, wide, known, notes)
    lines = {row: new.line(origin) for row, origin in merger.origins.items()} if new else {}
    if new:
        for row in (row for row in further.values() if not sales.usable[row]):
            line = f"{lines[row]} ({format_number(sales.prices[row])})"
            given = int(new.rows[merger.origins[row]])
            new.excluded.add(
                [given], Reason(sales.excluded_reasons[row]), {given: line}.__getitem__
            )
    notes += _change_notes(wide, known, sales, replaced, dropped, lines)
    schema = with_used_levels(active.schema, wide, sales)
    repeated = int((~new.is_withdrawn).sum()) - len(further) if new else 0
    usable, corrected = sales.usable[fresh], np.array(list(replaced), np.int64)
    return Merged(
        schema, recoded(sales, wide, schema), fresh[usable], fresh[~usable], corrected, dropped,
        repeated, lines,
    )  # fmt: skip


class _Merger:
    """Holds the table as it grows. `origins` has the new row that each further row came from."""

    def __init__(self, known: SalesTable, notes: list[Note]) -> None:
        self.sales, self.origins, self._notes = known, dict[int, int](), notes
        self._now = timestamp("milliseconds")

    def add(self, new: NewSales, among: Bools) -> None:
        """Append those of some rows that are new or correct a sale, which hands on its id."""
        if not len(rows := np.flatnonzero(among)):
            return
        known, given = self.sales, new.sales.take(rows)
        logged_at = [new.logged_at[row] for row in rows.tolist()]
        matched = match(known, given, new.sources[rows])
        replaces = matched.corrected | newly_dated(known, given, matched)
        removed = {row for old, row in replaces.items() if not known.on_record[old]}
        outdated = {
            row for old, row in matched.corrected.items() if self._is_later(old, logged_at[row])
        }
        replaces = {old: row for old, row in replaces.items() if row not in removed | outdated}
        taken = sorted({*matched.added.tolist(), *replaces.values()} - removed - outdated)
        self._note(
            new,
            rows[sorted(outdated - removed)],
            "since a later file has another price",
            "Passed over",
        )
        self._note(
            new, rows[matched.conflicting], "beside another that gives the same sale differently",
            "Kept", " To replace a sale, give it only once.",
        )  # fmt: skip
        heirs = {row: known.sale_ids[old] for old, row in replaces.items()}
        known = known.without(replaces, SUPERSEDED)
        in_use = {known.sale_ids[row] for row in np.flatnonzero(known.current).tolist()}
        unnamed = [row for row in taken if row not in heirs]
        ids = unused_ids(
            given.take(np.array(unnamed, np.int64)), {*in_use, *heirs.values()}.intersection
        )
        given = given.with_texts("fixed_ids", heirs | dict(zip(unnamed, ids, strict=True)))
        self.origins |= dict(enumerate(rows[taken].tolist(), len(known)))
        self.sales = known.joined(given.take(np.array(taken, np.int64)))
        if not logged_at[0]:
            self._note(
                new, rows[_with_other_numbers(new.schema, known, given, matched.known_rows)],
                "that a known sale matches, though some field differs", "Passed over",
                " An update corrects only prices and dates.",
            )  # fmt: skip
            confirmed = [
                *matched.known_rows[matched.known_rows != NO_SALE],
                *range(len(known), len(self.sales)),
            ]
            self.sales = self.sales.with_texts("given_at", dict.fromkeys(confirmed, self._now))

    def withdraw(self, new: NewSales) -> None:
        """Supersede the sales that the log withdrew, unless it or a file has given them since."""
        if not new.is_withdrawn.any():
            return
        live = np.flatnonzero(np.array(list(map(bool, new.logged_at))) & ~new.is_withdrawn)
        confirmed = match(self.sales, new.sales.take(live)).known_rows
        others = self.sales.excluding(dict.fromkeys(confirmed[confirmed != NO_SALE], SUPERSEDED))
        rows = np.flatnonzero(new.is_withdrawn)
        found = match(others, new.sales.take(rows)).known_rows
        gone = [
            old
            for old, row in zip(found.tolist(), rows.tolist(), strict=True)
            if old != NO_SALE
            and others.on_record[old]
            and not self._is_later(old, new.logged_at[row])
        ]
        self.sales = self.sales.without(gone, SUPERSEDED)

    def remove(self, ids: Sequence[str], name: str) -> None:
        """Mark some sales as removed, or raise InputError if one is unknown."""
        current = np.flatnonzero(self.sales.current).tolist()
        rows = {self.sales.sale_ids[row]: row for row in current}
        if unknown := [sale_id for sale_id in ids if sale_id not in rows]:
            raise InputError(
                f"[[remove]]: {name} has no sale {join_truncated(map(quote, unknown))}. "
                "Use the `sale_id` of a comparable, or of a sale in a property's history."
            )
        self.sales = self.sales.without([rows[sale_id] for sale_id in ids], REMOVED)

    def _is_later(self, row: int, logged_at: str) -> bool:
        """Whether a file gave a known row after the log's word on it."""
        return bool(logged_at and self.sales.given_at) and self.sales.given_at[row] > logged_at

    def _note(self, new: NewSales, rows: Ints, why: str, done: str, advice: str = "") -> None:
        if len(rows):
            listed = join_truncated(map(new.line, rows.tolist()), 10, "; ")
            text = f"{done} {format_rows(len(rows))} {why}: {listed}.{advice}"
            self._notes.append(Note(text, Concern.HIGH))


def _with_history(active: Predictor) -> SalesTable:
    """A version's sales with their ids written down. Training was given its own from a file."""
    known = kept_sales(active)
    given_at = (
        known.given_at if active.manifest.update else (active.manifest.trained_at,) * len(known)
    )
    return replace(known, fixed_ids=tuple(known.sale_ids), given_at=given_at)


def _with_other_numbers(
    schema: Schema, known: SalesTable, new: SalesTable, known_rows: Ints
) -> Ints:
    """The new rows that give a number field another value than their known sale has."""
    numbers = [p for p in schema.lasting if schema.fields[p].kind == "number"]
    rows = np.flatnonzero(np.r_[known.usable, False][known_rows])
    ours, theirs = (
        known.raw_features[known_rows[rows]][:, numbers],
        new.raw_features[rows][:, numbers],
    )
    return np.asarray(rows[(~np.isnan(theirs) & ~np.isclose(ours, theirs)).any(axis=1)])


def _rows_by_id(sales: SalesTable) -> dict[str, int]:
    return {sales.sale_ids[row]: row for row in np.flatnonzero(sales.on_record).tolist()}


def _change_notes(
    schema: Schema,
    known: SalesTable,
    sales: SalesTable,
    replaced: dict[int, int],
    dropped: Ints,
    lines: dict[int, str],
) -> list[Note]:
    def sold(table: SalesTable, row: int) -> str:
        sale = table.describe(row, schema)
        price = format_number(sale["value"]) if schema.target.has_amounts else sale["value"]
        return f"{price} on {sale['date'] or 'an unknown date'}" if schema.date else price

    notes = []
    if replaced:
        changes = (
            f"{lines[b]} ({sold(sales, b)}, for {sold(known, a)})" for b, a in replaced.items()
        )
        listed = join_truncated(changes, 10, "; ")
        notes.append(
            Note(f"Replaced {len(replaced):,} of the known sales: {listed}.", Concern.HIGH)
        )
    if len(dropped):
        listed = join_truncated(
            (f"{known.sale_ids[r]} ({sold(known, r)})" for r in dropped), 10, "; "
        )
        notes.append(Note(f"Took out {len(dropped):,} of the known sales: {listed}.", Concern.HIGH))
    return notes
