"""Finds the column that says whether a sale was at market, and the codes of sales that were not."""

from collections.abc import Iterator

import numpy as np

from valuer.base.text import format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.tables.calendar_names import name_of
from valuer.tables.cells import text_of
from valuer.tables.keeping import other_rows
from valuer.tables.table import Table
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.profile import category_levels
from valuer_training.intake.rules import MAX_SALE_CODES
from valuer_training.intake.screening import rough_errors
from valuer_training.intake.vocabulary import WORDS, says, says_sale_code

MAX_UNFLAGGED = 0.1  # If a flag is blank more often, what a blank means is not guessed.
MIN_CODE_ROWS = 5
CHEAP = 0.8  # Of the price that a code's sales would have with the dearest common code.
MIN_STANDARD_ERRORS = 3


def check_keep(table: Table, spec: Spec) -> None:
    """Raise InputError if a column has none of the values that are to be kept."""
    for name, kept in spec.keep.items():
        cells = table.columns[table.require(name, "given as keep")]
        if len(other_rows(cells, kept)) == len(cells):
            asked, had = (join_truncated(map(quote, v), 12) for v in (kept, category_levels(cells)))
            raise InputError(
                f"[[keep]] leaves no row: {quote(name)} is never {asked}. It has {had}."
            )


def guess_keep(table: Table, spec: Spec, notes: list[Note]) -> dict[str, tuple[str, ...]]:
    """The values to keep of a column whose name and cells plainly say which sales are at market."""
    is_settled = spec.keep or spec.features or spec.keep_all_sales
    if is_settled or not says(spec.target, "price", "amount"):
        return spec.keep
    taken = table.match([spec.target, *spec.ignore, *spec.show, *spec.categorical]).values()
    for position, name in enumerate(table.names):
        if position in taken or not says_sale_code(name):
            continue
        cells = table.columns[position]
        said = {level: _is_at_market(name, name_of(level)) for level in category_levels(cells)}
        blanks = sum(not text_of(cell).strip() for cell in cells)
        if {*said.values()} == {True, False} and blanks <= MAX_UNFLAGGED * len(cells):
            kept = tuple(level for level in said if said[level])
            text = f"Only the sales whose {quote(name.strip())} is {quote(kept[0])} are fitted."
            advice = "To choose otherwise, give [[keep]] or [[keep_all_sales]]."
            notes.append(Note(f"{text} {advice}", Concern.MEDIUM))
            return {name.strip(): kept}
    return {}


def _is_at_market(column: str, cell: str) -> bool | None:
    if cell in WORDS["at_market"] or cell in WORDS["not_at_market"]:
        return cell in WORDS["at_market"]
    if says(column, "validity") and (cell in WORDS["yes"] or cell in WORDS["no"]):
        return (cell in WORDS["yes"]) != says(column, "negation")
    return None


def code_notes(data: Dataset) -> Iterator[Note]:
    """A note for each fitted code of the sale, if the sales of some values are far cheaper."""
    for field, codes in zip(data.schema.fields, data.raw_features.T, strict=False):
        if not (says_sale_code(field.name) and 0 < len(field.levels) <= MAX_SALE_CODES):
            continue
        errors, spread = rough_errors(data, without=field.name)
        levels = np.array([*field.levels, ""])[np.nan_to_num(codes, nan=-1).astype(np.int64)]
        by_level = {level: errors[levels == level] for level in np.unique(levels).tolist()}
        most = max(map(len, by_level.values()))
        usual = max(np.median(e) for e in by_level.values() if len(e) >= min(len(data) / 4, most))
        gaps = {level: float(np.median(e) - usual) for level, e in by_level.items()}
        cheap = [
            level
            for level, gap in gaps.items()
            if (rows := len(by_level[level])) >= MIN_CODE_ROWS
            if gap < min(np.log(CHEAP), -MIN_STANDARD_ERRORS * spread / np.sqrt(rows))
        ]
        if cheap:
            count = int(np.isin(levels, cheap).sum())
            kept = ",".join(level for level in by_level if level not in cheap)
            below = 1 - np.exp(np.median(errors[np.isin(levels, cheap)]) - usual)
            yield Note(
                f"Where {quote(field.name)} is {join_truncated(map(quote, cheap))}, in "
                f"{format_rows(count)}, prices are {below:.0%} lower. If those sales are not at "
                f"market, give [[keep={field.name}={kept}]].",
                Concern.of_share(count / len(data)),
            )
