"""Sets apart the sales that would distort a study: those that are not at market, and those that
the model was trained on."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Bools, Floats
from valuer.base.text import format_rows, join_truncated
from valuer.model.market.matching import repeats
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema, Target
from valuer_training.data.dataset import Dataset, sample_rows
from valuer_training.evaluation.sample import Sample
from valuer_training.evaluation.study import SCREENED, TRAINED_ON, Study
from valuer_training.intake.exclusions import Reason
from valuer_training.intake.screening import (
    MIN_SCREENED_ROWS,
    NOMINAL_RATIO,
    is_sale_price,
    screened_rows,
)

MAX_KNOWN_SALES = 20_000  # So many show well enough what a usual price is.
FORESEEN = 2.0  # A price within so many times a column's estimate bears that estimate out.
MIN_UNSEEN_ROWS = 20  # Fewer, among training sales, are too few to stand for the model.


def not_at_market(
    schema: Schema, known: SalesTable, sales: SalesTable, seen: Bools
) -> dict[int, Reason]:
    """Why training would leave out some of `sales`. They are screened beside the `known` ones, as
    in an update, so a short table is judged like a long one. Those `seen` are among the known."""
    usable = np.flatnonzero(known.usable)
    if not is_sale_price(schema.target.name, known.prices[usable]):
        return {}
    repeated = repeats(sales)
    rows = np.flatnonzero(~repeated & ~seen)
    usual = usable[sample_rows(len(usable), MAX_KNOWN_SALES, 0)]
    both = known.take(usual).joined(sales.take(rows))
    reasons = screened_rows(Dataset(schema, both, np.arange(len(both))))
    screened = {int(rows[n - len(usual)]): why for n, why in reasons.items() if n >= len(usual)}
    return screened | dict.fromkeys(np.flatnonzero(repeated).tolist(), Reason.REPEAT)


def nominal_prices(target: Target, estimates: Floats, prices: Floats) -> dict[int, Reason]:
    """The screening that needs no known sales: of prices far below their estimate and the usual."""
    if not is_sale_price(target.name, np.resize(prices, max(len(prices), MIN_SCREENED_ROWS))):
        return {}
    usual = np.quantile(prices, 0.75)
    limits = np.minimum(estimates / np.quantile(estimates, 0.75), 1) * usual / NOMINAL_RATIO
    return dict.fromkeys(np.flatnonzero(prices < limits).tolist(), Reason.NOMINAL)


def _borne_out(sample: Sample, screened: dict[int, Reason]) -> Bools:
    """The wild prices that a column of estimates foresaw. To drop those would favour the model."""
    prices, wild = sample.outcomes.y_true, [r for r, why in screened.items() if why == Reason.WILD]
    if sample.other_estimates is None or not wild:
        return np.zeros(len(sample), np.bool_)
    relative = prices / sample.other_estimates / np.median(prices / sample.other_estimates)
    is_near = (relative < FORESEEN) & (relative > 1 / FORESEEN)
    return np.asarray(np.isin(sample.rows, wild) & is_near)


def set_apart(study: Study, screened: dict[int, Reason], seen: Bools) -> Study:
    """The study of its unseen market sales, with the others apart. `screened` and `seen` go by
    the rows of the table. If next to all are training sales, they are the study, which says so."""
    sample, notes, apart = study.sample, list(study.notes), {}
    if sample.outcomes.target.is_price:  # One price of nothing would leave no ratio study.
        free = sample.rows[sample.outcomes.y_true <= 0].tolist()
        screened = screened | dict.fromkeys(free, Reason.NOMINAL)
    is_screened = np.isin(sample.rows, list(screened)) & ~_borne_out(sample, screened)
    is_screened &= not is_screened.all()
    left_out = dict(study.left_out) | {r: screened[r] for r in sample.rows[is_screened].tolist()}
    for reason in Reason:
        if rows := [row for row in sample.rows[is_screened].tolist() if screened[row] == reason]:
            lines = join_truncated(map(sample.table.line, rows), 3, "; ")
            count = format_rows(len(rows))
            notes.append(f"Screened out, as in training, {count} with {reason}: {lines}.")
            apart[SCREENED] = sample.take(is_screened)
    is_seen = seen[sample.rows] & ~is_screened
    unseen = ~is_seen & ~is_screened
    if is_training := bool(unseen.sum() < min(MIN_UNSEEN_ROWS, is_seen.sum())):
        kept, effect = is_seen, "so the scores flatter it"
        if unseen.any():
            apart["unseen"] = sample.take(unseen)
            left_out |= dict.fromkeys(sample.rows[unseen].tolist(), "unseen, among training sales")
    else:
        kept, effect = unseen, "which would flatter it, so they are scored apart"
        if is_seen.any():
            apart[TRAINED_ON] = sample.take(is_seen)
            left_out |= dict.fromkeys(sample.rows[is_seen].tolist(), TRAINED_ON)
    if is_seen.any():
        notes.append(f"The model was trained on {is_seen.sum():,} of these rows, {effect}.")
    return replace(
        study, sample=sample.take(kept), notes=notes, left_out=left_out, apart=apart,
        is_training=is_training,
    )  # fmt: skip
