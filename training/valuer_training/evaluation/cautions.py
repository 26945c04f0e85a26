"""The notes that a study's reader needs: what may have flattered or harmed its scores."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import format_rows, iso_date, quote
from valuer.inference.predictor import Predictor
from valuer.inference.warnings import Warnings
from valuer.schemas.fields import Schema
from valuer.tables.table import loose_key
from valuer_training.evaluation.sample import Sample
from valuer_training.evaluation.study import Study

COMMON_WARNING = 0.1  # A warning on such a share of the rows casts doubt on the table.
MAX_EXACT_SHARE = 0.2  # A greater share of estimates that equal their price is no chance.
MARKET_LEVELS = 0.75, 1.33  # A column whose median ratio lies beyond is kept at another level.


def on_training(predictor: Predictor, study: Study, sale_days: Floats) -> Iterator[str]:
    """What the model knew of these sales' time, and what cannot be told."""
    schema, days = predictor.schema, study.sample.outcomes.days
    if not predictor.artifact.sales:
        taken = "so every sale up to its last date counts as one that it was trained on"
        untold = "so it cannot tell which of these it was trained on"
        yield f"The model is private and keeps no sales, {untold if days is None else taken}."
    if days is None:
        return
    if undated := int(np.isnan(sale_days).sum()):
        yield f"{format_rows(undated)} had no date, and took the last date in training."
    if not study.is_training and (earlier := int((days < (last := _span(schema)[1])).sum())):
        yield (
            f"{earlier:,} of these sales are older than the model's last, of {iso_date(last)}. "
            "It knew their market with hindsight, so later sales are the harder test."
        )


def on_moved_prices(
    schema: Schema,
    as_of: date,
    days: Floats,
    factors: Floats,
    change: Callable[[Floats, float], Floats],
) -> Iterator[str]:
    """How far the prices of sales on some `days` are moved by `factors`, and how much of that is
    a forecast.

    `change` gives the factor by which each sale's market moved from one day to another.
    """
    least, most = factors.min(), factors.max()
    yield f"To move them to {as_of}, prices are multiplied by {least:.3f} to {most:.3f}."
    first, last = _span(schema)
    outside = [f"{later:,} of the sales"] if (later := int((days > last).sum())) else []
    if outside := outside + [str(as_of)] * (not first <= as_of.toordinal() <= last):
        forecast = factors / change(np.minimum(days, last), min(as_of.toordinal(), last))
        yield (
            f"The index is measured from {iso_date(first)} to {iso_date(last)}, which leaves out "
            f"{' and '.join(outside)}. After that it is a forecast, which accounts for a factor "
            f"of {forecast.min():.3f} to {forecast.max():.3f}."
        )


def on_warnings(warnings: Warnings, rows: int) -> Iterator[str]:
    """Each warning that many of so many `rows` drew."""
    drawn = [warning for of_row in warnings.values() for warning in of_row]
    examples = {(warning["code"], warning["field"]): warning["message"] for warning in drawn[::-1]}
    for kind, count in Counter((w["code"], w["field"]) for w in drawn).most_common():
        if count > COMMON_WARNING * rows:
            yield f"{format_rows(count)} drew the warning {kind[0]}, such as: {examples[kind]}"


def on_estimates(sample: Sample, name: str) -> Iterator[str]:
    """What is odd about the column `name`, whose figures are the sample's other estimates."""
    assert sample.other
    outcomes, column = sample.other.outcomes, quote(name)
    if (exact := np.mean(outcomes.predictions[0] == outcomes.y_true)) > MAX_EXACT_SHARE:
        yield (
            f"{exact:.0%} of the figures in {column} equal the price. They were probably set with "
            "knowledge of the sale, which flatters them."
        )
    if (sold := outcomes.y_true > 0).any():
        level = float(np.median(outcomes.predictions[0][sold] / outcomes.y_true[sold]))
        if not MARKET_LEVELS[0] < level < MARKET_LEVELS[1]:
            yield (
                f"{column} stands at {level:.1%} of the prices. If the law sets such a level, "
                "judge its median ratio against that. COD, PRD, PRB and MKI do not depend on it."
            )
    if sample.schema and loose_key(name) in map(loose_key, sample.schema.positions):
        yield f"{column} is also a field of the model, so Valuer's estimates draw on it."


def _span(schema: Schema) -> tuple[float, float]:
    """The first and the last sale date in training."""
    field = schema.fields[schema.positions[str(schema.date)]]
    return field.low or 1, field.high or 1
