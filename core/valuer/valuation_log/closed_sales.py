"""Takes in closed sales, so that the log has each one once, however it was posted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from valuer.base.text import format_rows, iso_date, spell_options, timestamp
from valuer.errors import InputError, StoreError
from valuer.inference.predictor import Predictor
from valuer.model.market.matching import match, unused_ids
from valuer.model.market.sales_table import GUESSED_DATE, NO_SALE, UNKNOWN_DATE
from valuer.schemas.results import SalesReceipt
from valuer.store.versions import Store
from valuer.tables.cells import text_of
from valuer.valuation_log.posted_sales import (
    UNREADABLE,
    PostedSale,
    as_sales,
    lone_sale_id,
    read_sale,
)
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import (
    SaleChanges,
    StoredSale,
    changing_sales,
    is_sale_id,
)
from valuer.valuation_log.sale_scores import scores_of, unscore_seen, with_earlier_valuations

MAX_ERRORS = 1_000

_NOTES = {
    UNKNOWN_DATE: "The sale date is unknown in {rows}. Send {date} with them to set it.",
    GUESSED_DATE: "The valuation date stands for the sale date in {rows}. Send {date} to set it.",
    "dated": "The true date replaced a guessed or unknown one in {rows}.",
}


def record_sales(
    log: ValuationLog,
    predictor: Predictor,
    rows: Mapping[str, Any],
    errors: Sequence[str] = (),
    *,
    store: Store | None = None,
    replace: bool = False,
    by: str = "",
) -> SalesReceipt:
    """Store the good ones of `rows`, all at once. They are keyed by how a message names them.

    `store` has the other versions that made valuations. With `replace`, a known sale takes a row's
    other price, and the log keeps that this was done `by` someone.
    """

    @cache
    def version(number: int) -> Predictor:
        with suppress(StoreError):
            if store and number != predictor.version:
                return store.load(predictor.name, number)
        return predictor

    posted, faults = _read(log, predictor, rows)
    posted = with_earlier_valuations(log, predictor, posted)
    new = [
        _stored(predictor, *pair) for pair in zip(posted, scores_of(predictor, posted), strict=True)
    ]
    unscore_seen(new, version)
    with changing_sales(log, predictor.name, by) as changes:
        intake = _Intake(predictor, changes, posted, new)
        faults |= intake.take_all(replace=replace)
        unscore_seen(list(intake.revised.values()), version)
        intake.write()
    messages = [
        *errors,
        *(f"{p}: {spell_options(faults[p], 'query')}" for p in rows if p in faults),
    ]
    more = [f"and {len(messages) - MAX_ERRORS:,} more"] * (len(messages) > MAX_ERRORS)
    counts, named = intake.counts, f"`{predictor.schema.date}`"
    return SalesReceipt(
        accepted=counts["accepted"],
        duplicates=counts["duplicates"],
        replaced=counts["replaced"],
        sale_ids=[intake.ids.get(place) for place in rows],
        errors=messages[:MAX_ERRORS] + more,
        notes=[
            text.format(rows=format_rows(counts[k]), date=named)
            for k, text in _NOTES.items()
            if counts[k]
        ],
    )


def _read(
    log: ValuationLog, predictor: Predictor, rows: Mapping[str, Any]
) -> tuple[list[PostedSale], dict[str, str]]:
    """The rows that can be read, and by its place why each other cannot."""
    given = [row.get("valuation_id") for row in rows.values() if isinstance(row, Mapping)]
    valuations, named = log.find([text_of(each).strip() for each in given]), {}
    lone = (lone_sale_id(predictor.schema, row) for row in rows.values())
    if ids := [each for each in lone if each and is_sale_id(each)]:
        with changing_sales(log, predictor.name, "") as changes:
            found = changes.having(sale_id=ids)
        named = {sale["sale_id"]: (from_json(sale["row"]), sale["date_doubt"]) for sale in found}
    posted, faults = [], {}
    for place, row in rows.items():
        try:
            posted += (
                [] if row is UNREADABLE else [read_sale(predictor, place, row, valuations, named)]
            )
        except InputError as error:
            faults[place] = error.template
    return posted, faults


def _stored(predictor: Predictor, sale: PostedSale, scores: dict[str, Any]) -> StoredSale:
    schema = predictor.schema
    day = sale.row.get(schema.date or "")
    return scores | {
        "model": predictor.name,
        "sale_id": None,
        "received": timestamp("milliseconds"),
        "day": (date.fromisoformat(day) if day else datetime.now(UTC).date()).toordinal(),
        "date_doubt": sale.date_doubt,
        "valuation_id": sale.valuation and sale.valuation["valuation_id"],
        "property": sale.property,
        "row": to_json(sale.row).decode(),
        "value": to_json(sale.row[schema.target.name]).decode(),
    }


class _Intake:
    """Sets posted sales against logged ones. Sales are numbered: the logged, then the posted."""

    def __init__(
        self,
        predictor: Predictor,
        changes: SaleChanges,
        posted: list[PostedSale],
        new: list[StoredSale],
    ) -> None:
        self._predictor, self._changes, self._posted = predictor, changes, posted
        logged = changes.having(
            sale_id=[sale.sale_id for sale in posted],
            value=[sale["value"] for sale in new if not sale["property"]],
            **{n: [sale[n] for sale in new] for n in ("valuation_id", "property", "day")},
        )
        self._sales, self._first_posted = [*logged, *new], len(logged)
        self._numbers: dict[str, int] = {}  # Of the sale that each posted row turned out to be.
        self._met = set[int]()  # The values of `_numbers`.
        self.revised: dict[int, StoredSale] = {}  # What some of the logged sales become.
        self.counts, self.ids = Counter[str](), dict[str, str]()

    def take_all(self, *, replace: bool) -> dict[str, str]:
        """Decide what each posted row is. Returns, by their places, why some are refused."""
        faults, same = {}, self._same_sales()
        by_name = {
            (name, sale[name]): number
            for number, sale in enumerate(self._sales[: self._first_posted])
            for name in ("sale_id", "valuation_id")
            if sale[name]
        }
        for number, posted in enumerate(self._posted, self._first_posted):
            valuation = "valuation_id", self._sales[number]["valuation_id"]
            other = by_name.get(
                ("sale_id", posted.sale_id), by_name.get(valuation, same.get(number, number))
            )
            while other >= self._first_posted and same.get(other, other) != other != number:
                other = same[other]
            same[number] = other
            if valuation[1]:
                by_name[valuation] = other
            if other == number:
                self.counts["accepted"] += 1
            elif fault := self._revise(other, self._sales[number], replace=replace):
                faults[posted.place] = fault
                continue
            self._numbers[posted.place] = other
            self._met.add(other)
        return faults

    def write(self) -> None:
        """Store the new sales and the revised ones, and fill in `ids`."""
        added = sorted(number for number in self._met if number >= self._first_posted)
        self._changes.withdraw([self._sales[number] for number in self.revised], "replaced")
        self._changes.add(list(self.revised.values()))
        for number, sale_id in zip(added, self._new_ids(added), strict=True):
            self._sales[number]["sale_id"] = sale_id
            self.counts[self._sales[number]["date_doubt"]] += 1
        self._changes.add([self._sales[number] for number in added])
        self.ids = {
            place: self._sales[number]["sale_id"] for place, number in self._numbers.items()
        }

    def _same_sales(self) -> dict[int, int]:
        """For each posted row, an earlier one or a logged sale that has its sale, at any price."""
        if not self._posted:
            return {}
        table, numbers = as_sales(self._predictor, self._sales)
        is_posted = numbers >= self._first_posted
        known, new = (table.take(np.flatnonzero(rows)) for rows in (~is_posted, is_posted))
        logged, posted = numbers[~is_posted], numbers[is_posted]
        others = self._predictor.artifact.sales
        firsts = match(known, new, others=others).first_of_sale
        same = dict(zip(posted.tolist(), posted[firsts].tolist(), strict=True))
        firsts = np.flatnonzero(firsts == np.arange(len(new)))
        matched = match(known, new.take(firsts), others=others)
        pairs = [*enumerate(matched.known_rows), *((b, a) for a, b in matched.corrected.items())]
        return same | {int(posted[firsts[b]]): int(logged[a]) for b, a in pairs if a != NO_SALE}

    def _revise(self, number: int, new: StoredSale, *, replace: bool) -> str | None:
        """Give a sale another row's price or date, or say why it cannot take them."""
        old, schema = self.revised.get(number, self._sales[number]), self._predictor.schema
        row, given, changes = from_json(old["row"]), from_json(new["row"]), dict[str, Any]()
        is_dated = bool(schema.date) and not new["date_doubt"]
        is_moved = is_dated and not old["date_doubt"] and old["day"] != new["day"]
        if is_corrected := is_moved or from_json(old["value"]) != from_json(new["value"]):
            known = f"at {old['value']}" + f" on {iso_date(old['day'])}" * is_moved
            if number >= self._first_posted or number in self._met:
                return f"an earlier row gives this sale too, {known}"
            if not replace:
                advice = "To correct it, send this row again with ?replace=true"
                return f"the log has a sale already, {old['sale_id']}, {known}. {advice}"
            row[schema.target.name] = given[schema.target.name]
            changes |= {"value": new["value"], "received": new["received"]}
        if is_moved or (is_dated and old["date_doubt"]):
            self.counts["dated"] += not is_moved
            row |= {name: cell for name, cell in given.items() if cell is not None}
            changes |= {"day": new["day"], "date_doubt": ""}
        self.counts["replaced" if is_corrected else "duplicates"] += 1
        if changes and number < self._first_posted:
            self.revised[number] = old | changes | {"row": to_json(row).decode()}
        elif changes:
            old |= changes | {"row": to_json(row).decode()}
        return None

    def _new_ids(self, numbers: list[int]) -> list[str]:
        """A sale that the model knows takes the id that it has there."""
        if not numbers:
            return []
        sales, known = (
            as_sales(self._predictor, [self._sales[n] for n in numbers])[0],
            self._predictor.artifact.sales,
        )
        if known:
            matched = match(known, sales)
            rows = dict(enumerate(matched.known_rows)) | {
                b: a for a, b in matched.corrected.items()
            }
            sales = sales.with_texts(
                "fixed_ids", {b: known.sale_ids[a] for b, a in rows.items() if a != NO_SALE}
            )
        return unused_ids(sales, self._changes.taken_ids)
