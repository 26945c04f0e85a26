"""The tables of a revaluation's summary."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from valuer.pages.blocks import TableBlock
from valuer.revaluation.book import Book
from valuer.revaluation.figures import Shown, amount, change, count, share
from valuer.revaluation.rows import worded_reasons
from valuer.revaluation.totals import (
    CHANGE_EDGES,
    LISTED_FOR_REASON,
    LTV_EDGES,
    ListedRow,
    Sums,
    Totals,
)
from valuer.schemas.display import group_label
from valuer.schemas.revaluation import GroupTotals, RevaluationSummary

MAX_DETAIL_LENGTH = 240
CHANGE_NAMES = [
    f"{CHANGE_EDGES[0]:.0%} or less",
    *(f"{100 * low:g} to {high:.0%}" for low, high in pairwise(CHANGE_EDGES)),
    f"over {CHANGE_EDGES[-1]:.0%}",
]
LTV_NAMES = [
    f"up to {LTV_EDGES[1]:.0%}",
    *(f"over {low:.0%}, up to {high:.0%}" for low, high in pairwise(LTV_EDGES[1:])),
    f"over {LTV_EDGES[-1]:.0%}",
]


def totals_table(summary: RevaluationSummary, whole: Sums, unit: str | None) -> TableBlock:
    """The whole book's figures."""
    rows: dict[str, Shown] = {"Rows": count(summary.rows), "Valued": count(whole.rows)}
    rows |= {"Could not be valued": count(summary.failed), "Total value": amount(whole.value)}
    if summary.without_previous is not None:
        rows["Valued rows with no usable previous value"] = count(summary.without_previous)
        rows["Total previous value"] = amount(whole.previous)
        rows["Value now of the rows that have one"] = amount(whole.value_with_previous)
        rows["Change in that total"] = change(summary.total_change)
        rows["Median change"] = change(summary.median_change)
    if summary.without_loan is not None:
        rows["Valued rows with no usable loan"] = count(summary.without_loan)
        rows["Total loans"] = amount(whole.loan)
        rows["Loans over the value of the rows that have one"] = share(summary.ltv)
        rows["Loans on rows that could not be valued"] = amount(summary.failed_loan)
    rows |= {f"Rows of {grade} confidence": count(n) for grade, n in summary.grades.items()}
    caption = "Totals leave out the rows that could not be valued, on both sides."
    caption += f" Amounts are in {unit}." if unit else ""
    return TableBlock("The whole", ["Figure", "Amount"], list(rows.items()), caption)


def change_table(totals: Totals) -> TableBlock:
    """How many rows changed by how much."""
    counts, values = totals.by_change.tolist()
    rows: list[list[Shown]] = [
        [name, count(number), share(number, sum(counts)), amount(value)]
        for name, number, value in zip(CHANGE_NAMES, counts, values, strict=True)
    ]
    caption = "A change is the estimate over the previous value, less one."
    return TableBlock("Rows by change", ["Change", "Rows", "Share", "Value now"], rows, caption)


def ltv_tables(totals: Totals) -> Iterator[TableBlock]:
    """The bands of loan to value, today and after each fall: by their loans, and by their rows."""
    cases = [f"After a fall of {fall:g}%" if fall else "As valued" for fall in totals.falls]
    for title, by_case in (("Loans", totals.by_ltv[:, 1]), ("Rows", totals.by_ltv[:, 0])):
        shown, total = amount if title == "Loans" else count, float(by_case[0].sum())
        rows: list[list[Shown]] = [
            [name, *(cell for sum_ in sums for cell in (shown(sum_), share(sum_, total)))]
            for name, sums in zip(LTV_NAMES, by_case.T.tolist(), strict=True)
        ]
        header = ["Loan to value", *(name for case in cases for name in (case, "Share"))]
        caption = (
            "A fall lowers every estimate alike. Each estimate has an error of its own, so more "
            "loans lie in the outer bands than are shown here."
        )
        yield TableBlock(f"{title} in each band", header, rows, caption * (title == "Loans"))


def group_table(book: Book, title: str, groups: Sequence[tuple[GroupTotals, Sums]]) -> TableBlock:
    """Each group's totals."""
    header = [title, "Rows", "Value", *["Previous", "Median change"] * bool(book.previous)]
    header += [*["Loans", "Loan to value"] * bool(book.loan), "Need a person"]
    rows: list[list[Shown]] = [
        [
            group_label(title, group.group), count(group.rows), amount(group.total_value),
            *[amount(group.total_previous), change(group.median_change)] * bool(book.previous),
            *[amount(group.total_loan), share(group.ltv)] * bool(book.loan),
            count(sums.for_review),
        ]
        for group, sums in groups
    ]  # fmt: skip
    return TableBlock(f"Totals by {title}", header, rows, "Of the rows that were valued.")


def largest_changes(totals: Totals) -> Iterator[TableBlock]:
    """The rows that rose most, and those that fell most."""
    for title, listed in (("The largest rises", totals.rises), ("The largest falls", totals.drops)):
        if listed:
            rows = [_cells(totals.book, row) for row in listed]
            yield TableBlock(title, _header(totals.book), rows, "")


def review_tables(totals: Totals, summary: RevaluationSummary) -> Iterator[TableBlock]:
    """How many rows need a person for each reason, and then which."""
    counts: list[list[Shown]] = [
        [reason.capitalize(), count(rows), share(rows, summary.rows)]
        for reason, rows in summary.review_reasons.items()
    ]
    caption = "A row may have several reasons. The column needs_review gives every row's."
    yield TableBlock("Why", ["Reason", "Rows", "Share"], counts, caption)
    listed = {row.name: row for of_reason in totals.for_review for row in of_reason}
    rows = [[*_cells(totals.book, row), _why(row)] for row in listed.values()]
    caption = ""
    if len(rows) < summary.needs_review:
        caption = (
            f"{len(rows):,} of the {summary.needs_review:,}: for each reason, the "
            f"{LISTED_FOR_REASON} with the most at stake."
        )
    header = [*_header(totals.book), "Why"]
    yield TableBlock("Which", header, rows, caption, [len(header) - 1])


def _header(book: Book) -> list[str]:
    of_loan = ["Loan", "Loan to value"] * bool(book.loan)
    return ["Row", "Estimate", *["Previous", "Change"] * bool(book.previous), *of_loan]


def _cells(book: Book, row: ListedRow) -> list[Shown]:
    of_previous = [amount(row.previous), change(row.estimate / row.previous - 1)]
    of_loan = [amount(row.loan), share(row.loan, row.estimate)]
    name = row.name if len(row.name) <= MAX_DETAIL_LENGTH else f"…{row.name[-MAX_DETAIL_LENGTH:]}"
    return [
        name,
        amount(row.estimate),
        *of_previous * bool(book.previous),
        *of_loan * bool(book.loan),
    ]


def _why(row: ListedRow) -> str:
    cut = "…" * (len(row.detail) > MAX_DETAIL_LENGTH)
    return (
        f"{worded_reasons(row.reasons).capitalize()}. {row.detail[:MAX_DETAIL_LENGTH]}{cut}".strip()
    )
