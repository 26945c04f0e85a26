"""A revaluation's summary for a committee: as one page, and as a workbook's sheet."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from valuer.base.text import format_rows
from valuer.pages.blocks import Block, FigureBlock, Section, Text
from valuer.pages.template import Verdict, fill_page
from valuer.revaluation import pictures, tables
from valuer.revaluation.book import Book
from valuer.revaluation.figures import change, share
from valuer.revaluation.summary import group_totals, summarise, whole_sums
from valuer.revaluation.totals import CHANGE_EDGES, MAP_CELLS, Sums, Totals, map_bounds
from valuer.schemas.display import format_amount
from valuer.schemas.revaluation import GroupTotals, RevaluationSummary

MAX_PAGE_GROUPS, MAX_LABELS = 100, 60
COMPACT = 0.75  # Groups are places if they hold less than this share of the spread on the map.

Groups = list[tuple[GroupTotals, Sums]]


def summary_page(totals: Totals) -> str:
    """The summary as self-contained HTML."""
    summary = summarise(totals)
    headline, *paragraphs = opening(totals, summary)
    verdict = Verdict(headline, paragraphs, summary.notes)
    return fill_page(
        *_heading(totals.book), verdict, list(_sections(totals, summary, MAX_PAGE_GROUPS))
    )


def summary_sheet(totals: Totals) -> list[Section]:
    """The same for a sheet, which has room for every group."""
    summary, (title, about) = summarise(totals), _heading(totals.book)
    texts = [Text(text) for text in (about, *opening(totals, summary), *summary.notes)]
    return [Section(title, texts), *_sections(totals, summary, None)]


def opening(totals: Totals, summary: RevaluationSummary) -> list[str]:
    """The summary in a few sentences."""
    unit, valued = totals.book.schema.target.unit, summary.rows - summary.failed
    dated = f" at {summary.as_of}" if summary.as_of else ""
    total = format_amount(summary.total_value, unit, 4)
    lines = [f"Valued {valued:,} of {format_rows(summary.rows)}{dated}, at {total} in all."]
    if summary.median_change is not None:
        whole, middle = change(summary.total_change), change(summary.median_change)
        lines.append(
            f"Against “{totals.book.previous}”, the total changed by {whole}, and the median row "
            f"by {middle}."
        )
    if loans := summary.total_loan:
        cases = ["as valued", *(f"after a fall of {fall:g}%" for fall in totals.falls[1:])]
        above = zip(totals.by_ltv[:, 1, -1], cases, strict=True)
        shares = ", ".join(f"{share(amount, loans)} {case}" for amount, case in above)
        lines.append(
            f"Loans of {format_amount(loans, unit, 4)} are {share(summary.ltv)} of the value "
            f"behind them. By amount, those above their estimate are {shares}."
        )
    if summary.failed_loan:
        unvalued = format_amount(summary.failed_loan, unit, 4)
        lines.append(f"Further loans of {unvalued} are on rows that could not be valued.")
    needs = "needs" if summary.needs_review == 1 else "need"
    return [*lines, f"{format_rows(summary.needs_review)} {needs} a person."]


def _heading(book: Book) -> tuple[str, str]:
    return f"Revaluation at {book.as_of}" if book.as_of else "Revaluation", book.about


def _sections(totals: Totals, summary: RevaluationSummary, most: int | None) -> Iterator[Section]:
    """`most` is how many groups a table may have."""
    book = totals.book
    yield Section(
        "Totals", [tables.totals_table(summary, whole_sums(totals), book.schema.target.unit)]
    )
    if summary.median_change is not None:
        by_size = tables.change_table(totals), *tables.largest_changes(totals)
        yield Section("Changes", [_spread(totals), *by_size])
    if summary.total_loan:
        yield Section("Loan to value", list(tables.ltv_tables(totals)))
    by_title = {
        rule.field.title if rule.field else rule.by: group_totals(book, rule, groups)
        for rule, groups in zip(book.rules, totals.groups, strict=True)
    }
    grouped = [_largest(book, *pair, most) for pair in by_title.items() if pair[1]]
    yield Section("By place and group", [_map(totals, summary, by_title), *grouped])
    if summary.needs_review:
        yield Section("Rows that need a person", list(tables.review_tables(totals, summary)))


def _largest(book: Book, title: str, groups: Groups, most: int | None) -> Block:
    kept = {g.group for g, _ in sorted(groups, key=lambda pair: -pair[1].value)[:most]}
    table = tables.group_table(book, title, [pair for pair in groups if pair[0].group in kept])
    more = f" These are the {most} largest of {len(groups):,}. The workbook has all."
    return replace(table, caption=table.caption + more * (len(kept) < len(groups)))


def _spread(totals: Totals) -> FigureBlock:
    counts = totals.by_change[0]
    falls = sum(edge <= 0 for edge in CHANGE_EDGES)
    svg = pictures.bars(tables.CHANGE_NAMES, (counts / counts.sum()).tolist(), falls)
    return FigureBlock(
        "The spread of changes", svg, "The share of rows. The outer ranges are wider.", True
    )


def _map(totals: Totals, summary: RevaluationSummary, by_title: dict[str, Groups]) -> Block:
    book, whole = totals.book, whole_sums(totals)
    if not totals.by_cell.any():
        return Text("There is no map, since the model or the rows have no coordinates.")
    low, high = map_bounds(book)
    squeeze = 1 if book.schema.xy_unit else max(math.cos(math.radians((low + high)[0] / 2)), 0.1)
    aspect = float(np.clip(squeeze * (high - low)[1] / (high - low)[0], 0.02, 50))
    title, groups = next(
        (pair for pair in by_title.items() if _are_places(pair[1], whole)), ("", [])
    )
    mapped = sorted((pair for pair in groups if pair[1].mapped), key=lambda pair: -pair[1].rows)
    labels = [(s.north / s.mapped, s.east / s.mapped, g.group) for g, s in mapped[:MAX_LABELS]]
    grids, unit = totals.by_cell.reshape(2, MAP_CELLS, MAP_CELLS), book.schema.target.unit
    if summary.total_change is None:
        name, caption = "Value on the map", "The mean estimate in each cell."
        svg = pictures.cell_map(
            grids, aspect, labels, lambda v: format_amount(v, unit), centre=None
        )
    else:
        name = "Change on the map"
        caption = "The change in each cell's total. Grey is near that of the whole."
        centre = round(1 + summary.total_change, 2)
        svg = pictures.cell_map(grids, aspect, labels, lambda r: f"{r - 1:+z.0%}", centre=centre)
    caption += (
        f" North is up. Each name is at the middle of its {title}." if labels else " North is up."
    )
    if outside := int(whole.rows - whole.mapped):
        caption += f" Not shown: {format_rows(outside)} with no place in the model's area."
    return FigureBlock(name, svg, caption, True)


def _are_places(groups: Groups, whole: Sums) -> bool:
    def spread(sums: Sums) -> float:
        return sums.squares - (sums.north**2 + sums.east**2) / (sums.mapped or 1)

    return sum(spread(sums) for _, sums in groups) < COMPACT * spread(whole)
