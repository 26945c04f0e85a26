"""From a book's totals to its summary."""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from valuer.base.text import format_rows, iso_date, quote
from valuer.evaluation.groups import in_order
from valuer.revaluation.book import REASONS, Book
from valuer.revaluation.group_sums import GroupSums
from valuer.revaluation.grouping import GroupRule
from valuer.revaluation.totals import LTV_EDGES, Sums, Totals
from valuer.schemas.results import Grade
from valuer.schemas.revaluation import GroupTotals, LtvBand, RevaluationSummary

OTHER_UNIT = 20  # A column whose total is so many times off the estimates' is in another unit.


def summarise(totals: Totals) -> RevaluationSummary:
    """The summary, with only the groups that were asked for."""
    book, whole, bits = totals.book, whole_sums(totals), np.arange(len(totals.by_reasons))
    reasons = {r: int(totals.by_reasons[bits >> n & 1 > 0].sum()) for n, r in enumerate(REASONS)}
    asked = zip(book.rules, totals.groups, strict=True) if book.asked.by else ()
    return RevaluationSummary(
        model=book.model,
        as_of=book.as_of.isoformat() if book.as_of else None,
        rows=totals.rows,
        failed=totals.rows - int(whole.rows),
        **_figures(book, whole, np.r_[totals.whole.median_changes(), np.nan][0]),
        total_change=whole.value_with_previous / whole.previous - 1 if whole.previous else None,
        without_previous=totals.without_previous if book.previous else None,
        without_loan=totals.without_loan if book.loan else None,
        failed_loan=totals.failed_loan if book.loan else None,
        grades={g: totals.grades[g] for g in get_args(Grade) if book.schema.target.is_price},
        needs_review=int(totals.by_reasons[1:].sum()),
        review_reasons={reason: count for reason, count in reasons.items() if count},
        ltv_bands=list(_ltv_bands(totals)) if book.loan else [],
        groups=[group for pair in asked for group, _ in group_totals(book, *pair)],
        notes=list(_notes(totals, whole)),
    )


def whole_sums(totals: Totals) -> Sums:
    """The sums over all valued rows."""
    return Sums(*totals.whole.sums.sum(axis=0).tolist())


def group_totals(book: Book, rule: GroupRule, groups: GroupSums) -> list[tuple[GroupTotals, Sums]]:
    """Each group's totals in order, with the sums behind them."""
    slots, medians = {name: slot for slot, name in enumerate(groups.names)}, groups.median_changes()
    ranges = rule.ranges.names if rule.ranges else None
    order = [name for name in ranges if name in slots] if ranges else in_order(groups.names)
    described = []
    for name in order:
        sums = Sums(*groups.sums[slots[name]].tolist())
        figures = _figures(book, sums, medians[slots[name]])
        described.append(
            (GroupTotals(by=rule.by, group=name, rows=int(sums.rows), **figures), sums)
        )
    return described


def _figures(book: Book, sums: Sums, median_change: float) -> dict[str, Any]:
    """The keys that the whole book and a group share."""
    return {
        "total_value": sums.value,
        "total_previous": sums.previous if book.previous else None,
        "total_loan": sums.loan if book.loan else None,
        "median_change": None if np.isnan(median_change) else float(median_change),
        "ltv": sums.loan / sums.value_with_loan if sums.value_with_loan > 0 else None,
    }


def _ltv_bands(totals: Totals) -> Iterator[LtvBand]:
    for fall, (counts, loans) in zip(totals.falls, totals.by_ltv.tolist(), strict=True):
        bands = zip(LTV_EDGES, [*LTV_EDGES[1:], None], counts, loans, strict=True)
        for above, up_to, rows, loan in bands:
            whole = int(fall) if fall.is_integer() else fall
            yield LtvBand(fall=whole, above=above, up_to=up_to, rows=int(rows), loan=loan)


def _notes(totals: Totals, whole: Sums) -> Iterator[str]:
    book, schema = totals.book, totals.book.schema
    yield from book.notes
    if book.as_of and schema.date_position is not None:
        last = schema.fields[schema.date_position].high or 1
        if book.has_dates:
            yield f"Every row is valued at {book.as_of}. Its own {quote(schema.date)} is not used."
        if book.as_of.toordinal() > last:
            yield f"The model's last sale is of {iso_date(last)}. It knows no later market."
    columns = (
        (book.previous, totals.without_previous, whole.previous, whole.value_with_previous),
        (book.loan, totals.without_loan, whole.loan, whole.value_with_loan),
    )
    for column, lacking, total, value in columns:
        if column and lacking:
            yield (
                f"In {format_rows(lacking)}, {quote(column)} is blank, worded, zero or negative. "
                "Such a row is valued, but has no ratio to it."
            )
        if total and not value / OTHER_UNIT < total < value * OTHER_UNIT:
            yield (
                f"{quote(column)} sums to {total / (value or 1):.3g} times the estimates. Check "
                "that it is in their unit, and not in thousands."
            )
    if repeated := int((totals.by_entry - 1).clip(0).sum()):
        yield (
            f"A property is named again in {format_rows(repeated)}, as by a second loan. Its value "
            "counts in each, and each loan is set against the whole of it."
        )
