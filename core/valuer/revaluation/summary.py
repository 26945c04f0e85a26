"""From a book's totals to its summary."""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from valuer.base.text import format_rows, quote
from valuer.evaluation.groups import in_order
from valuer.revaluation.book import Book
from valuer.revaluation.group_sums import GroupSums
from valuer.revaluation.grouping import GroupRule
from valuer.revaluation.rows import REASONS
from valuer.revaluation.totals import LTV_EDGES, Sums, Totals
from valuer.schemas.display import format_amount
from valuer.schemas.results import Grade
from valuer.schemas.revaluation import GroupTotals, LtvBand, RevaluationSummary

ODD_SHARE, MIN_ODD_ROWS = 0.2, 5  # So many odd rows cast doubt on a whole column.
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
    for field, rows in zip(schema.fields, totals.by_field.tolist(), strict=True):
        if rows >= max(MIN_ODD_ROWS, ODD_SHARE * whole.rows):
            yield (
                f"In {rows:,} rows, {quote(field.name)} is unlike the record or all that training "
                "saw, and the estimate follows it. If that column means something else, rename it."
            )
    columns = (
        (book.previous, totals.without_previous, whole.previous, whole.value_with_previous),
        (book.loan, totals.without_loan, whole.loan, whole.value_with_loan),
    )
    for column, lacking, total, value in columns:
        if column and lacking:
            yield (
                f"In {format_rows(lacking)}, {quote(column.strip())} is blank, worded, zero or "
                "negative. Such a row is valued, but has no ratio to it."
            )
        if total and not value / OTHER_UNIT < total < value * OTHER_UNIT:
            yield (
                f"{quote(column)} sums to {total / (value or 1):.3g} times the estimates. Check "
                "that it is in their unit, and not in thousands."
            )
    if totals.totals_rows:
        yield f"Not counted: {format_rows(totals.totals_rows)} of the table's own totals."
    if repeated := int((totals.by_entry[0] - 1).clip(0).sum()):
        yield (
            f"A property is named again in {format_rows(repeated)}, as by a second loan. Its value "
            f"counts in each.{_combined_loans(totals, whole)}"
        )


def _combined_loans(totals: Totals, whole: Sums) -> str:
    """Sentences on the loans with each property's taken together, or "" if none has several."""
    counts, loans, values = totals.by_entry[1:, totals.by_entry[1] > 1]
    if not len(counts) or whole.value_with_loan <= 0:
        return ""
    ltv = whole.loan / (whole.value_with_loan - (values - values / counts).sum())
    above = loans > values / counts
    owed = format_amount(loans[above].sum(), totals.book.schema.target.unit, 4)
    return (
        f" The bands take each loan alone. With each property counted once, the loans are "
        f"{ltv:.1%} of the value; and {above.sum():,} of the {len(counts):,} properties with "
        f"several loans owe more than their estimate, {owed} in all."
    )
