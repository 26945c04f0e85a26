"""Judges new sales before any version is: by the active version's errors on its own latest sales,
and by how far this market has ever moved. docs/monthly-cycle.md gives the rules in words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from valuer.base.arrays import Floats, Ints
from valuer.base.text import format_number, format_rows, iso_date, join_truncated, quote
from valuer.evaluation.metrics import LEVEL, row_losses
from valuer.evaluation.segments import Outcomes
from valuer.evaluation.spread import robust_std
from valuer.inference.predictions import RegressionPredictions
from valuer.inference.predictor import Predictor
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.market.addresses import without_unit
from valuer.model.market.identity import NO_KEY, PLACE, address_keys, combine, occurrences
from valuer.model.market.sales_table import SalesTable
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import Concern, Note
from valuer_training.intake.screening import NOMINAL_RATIO
from valuer_training.update.merge import Merged
from valuer_training.update.outcomes import outcomes_by, outcomes_by_active

REFERENCE_ROWS = 4_000
MIN_ROWS = 5  # Fewer new sales, or fewer odd ones, hold nothing back.
# Any market may move this far in logs, plus so much a year; or so many times its greatest move.
LEAST_MOVE, YEARLY_MOVE, MOVE_MARGIN = 0.08, 0.2, 1.25
UNDATED_DAYS = 183  # The time that is taken to have passed, where sales have no dates.
ODD_RATIO = 1.5  # A price nearer to its estimate than this is never odd.
# An honest month's errors may be so many times as large as usual, and as common. These and CHANCE
# were chosen on other years and markets than those of benchmarks/replay.py.
ERROR_MARGIN, RATE_MARGIN = 1.1, 1.5
CHANCE = 1e-4  # An honest month has so many odd prices less often than this.
NOMINAL_SHARE = 1 / 6  # Of an honest month's sales, so many may be far too cheap.
# Prices or a field so many times off, in such a share of the rows, are in another unit; unless
# nominal sales explain that many prices with this chance.
OTHER_UNIT, OTHER_UNIT_SHARE, OTHER_UNIT_CHANCE = 3.0, 0.3, 0.005
BETTER_FIT = 0.8  # A field fits better in another form if the loss is then at most this share.
MOSTLY, SELDOM = 2 / 3, 1 / 4  # As shares of the rows.

# Too dear and too cheap, each with the share that is allowed.
_SIDES = (1, 0.0), (-1, NOMINAL_SHARE)


class _Errors(NamedTuple):
    logs: Floats  # Of price over estimate.
    scores: Floats  # The same, over the reach of each row's interval.


class Gate:
    """`faults` says in words what is wrong with the new sales, if anything is.

    `recoded` names the fields that the new sales fill in as the earlier ones did not.
    """

    def __init__(self, active: Predictor, merged: Merged, notes: list[Note]) -> None:
        self._active, self._merged, self._notes = active, merged, notes
        market, sales = active.artifact.market, merged.sales
        usable = np.flatnonzero(market.sales.usable)
        self._known = market.sales.take(
            usable[np.argsort(market.days[usable], kind="stable")[-REFERENCE_ROWS:]]
        )
        self._usual = outcomes_by(active.artifact, active.schema, self._known)
        self._given = np.r_[merged.added, merged.screened, merged.corrected]
        self._at_market = sales.usable.copy()
        if active.schema.target.is_price:  # A model that keeps all sales has screened none.
            self._at_market &= NOMINAL_RATIO * sales.prices > np.median(self._known.prices)
        self._sales, self.recoded = sales, list[str]()
        self._find_recoded(self._given[self._at_market[self._given]])

    def faults(self) -> list[str]:
        """A cause for each month that has one; or one for all, unless the months differ."""
        months = self._months()
        causes = {name: cause for name, rows in months.items() if (cause := self._cause(rows))}
        if (
            len(months) > 1
            and len(causes) in (0, len(months))
            and (cause := self._cause(self._given))
        ):
            return [cause]
        if not causes:
            self._note_odd_prices()
        return [f"in {name}, {cause}" if name else cause for name, cause in causes.items()]

    def _find_recoded(self, rows: Ints) -> None:
        """Find the numbers that mostly had one value, now seldom have it, and mislead the model.

        A count of rooms that used to be left at 0 is one. Sales are judged as if it still were.
        """
        for position, field in enumerate(
            self._merged.schema.fields if len(rows) >= MIN_ROWS else ()
        ):
            known, new = (t.raw_features[:, position] for t in (self._known, self._sales))
            usual = np.sort(known)[len(known) // 2]
            shares = [np.isclose(v, usual, 0, 0, equal_nan=True).mean() for v in (known, new[rows])]
            if field.kind == "number" and shares[0] >= MOSTLY and shares[1] <= SELDOM:
                as_given, before = self._sales, _loss(self._outcomes(rows))
                self._sales = self._with_field(position, np.full(len(new), usual))
                if _loss(self._outcomes(rows)) < BETTER_FIT * before:
                    self.recoded.append(field.name)
                else:
                    self._sales = as_given

    def _with_field(self, position: int, values: Floats) -> SalesTable:
        schema = self._merged.schema
        fields = self._sales.raw_features[:, : len(schema.fields)].copy()
        fields[:, position] = values
        return replace(self._sales, raw_features=with_ratios(fields, ratio_positions(schema)))

    def _months(self) -> dict[str, Ints]:
        rows = self._given
        if not self._active.schema.date:
            return {"": rows}
        months = np.array([iso_date(day)[:7] for day in self._merged.sales.days[rows].tolist()])
        return {str(month): rows[months == month] for month in np.unique(months)}

    def _cause(self, given: Ints) -> str | None:
        rows = given[self._at_market[given]]
        if cause := self._screened_unit(given):
            return cause
        if len(rows) < MIN_ROWS:
            return None
        new = self._outcomes(rows)
        causes = [self._field_units(rows, new), self._mixed_up(new)]
        if self._active.schema.target.is_price:
            causes += [self._level(new), self._odd_prices(rows, new)]
        return next((cause for each in causes for cause in each), None)

    def _outcomes(self, rows: Ints) -> Outcomes:
        return outcomes_by_active(self._active, self._merged.schema, self._sales, rows)

    def _screened_unit(self, given: Ints) -> str | None:
        """So many prices are screened out that they must be in another unit. A token such as 1 or
        100 says nothing of units."""
        if not self._active.schema.target.is_price:
            return None
        prices = self._merged.sales.prices[given]
        given = given[(prices > 0) & (np.log10(prices.clip(1e-9)) % 1 != 0)]
        if not len(screened := given[~self._at_market[given]]):
            return None
        logs = _errors(self._outcomes(screened)).logs
        high, low = logs[logs > math.log(OTHER_UNIT)], logs[logs < -math.log(OTHER_UNIT)]
        count, far = len(high) + len(low), max(high, low, key=len)
        chance = bdtrc(count - 1, len(given), NOMINAL_SHARE)
        if count < OTHER_UNIT_SHARE * len(given) or chance > OTHER_UNIT_CHANCE:
            return None
        counted = f"{len(far):,} of {len(given):,} new prices"
        return f"{counted} are {_times(far)}, as if in another unit"

    def _field_units(self, rows: Ints, new: Outcomes) -> Iterator[str]:
        """A field is far from its usual size, and is out of range or fits better rescaled."""
        schema, sales = self._merged.schema, self._sales.take(rows, with_texts=False)
        for position, field in enumerate(schema.fields):
            values, known = sales.raw_features[:, position], self._known.raw_features[:, position]
            if field.kind != "number" or min((values > 0).sum(), (known > 0).sum()) < MIN_ROWS:
                continue
            ratio = float(np.median(values[values > 0]) / np.median(known[known > 0]))
            if max(ratio, 1 / ratio) <= OTHER_UNIT:
                continue
            rescaled = self._with_field(position, self._sales.raw_features[:, position] / ratio)
            fit = outcomes_by_active(self._active, schema, rescaled, rows)
            outside = non_missing(values) != np.clip(non_missing(values), field.low, field.high)
            if outside.mean() >= OTHER_UNIT_SHARE or _loss(fit) < BETTER_FIT * _loss(new):
                size = f"about {ratio:.2g} times its usual size"
                yield f"{quote(field.name)} is {size}, as if in another unit"

    def _mixed_up(self, new: Outcomes) -> Iterator[str]:
        """The targets have lost their usual agreement with the estimates."""
        usual, now = _rank_correlation(self._usual), _rank_correlation(new)
        lost = (math.atanh(min(usual, 0.9)) - math.atanh(now)) * math.sqrt(len(new.y_true) - 3)
        if usual > 0.5 and now < usual / 3 and lost > 4 and _loss(new) > 1.5 * _loss(self._usual):
            yield (
                f"{quote(new.target.name)} does not follow the other fields, as if it was shuffled "
                f"among the rows: its rank correlation with the estimates is {now:.2f}, and is "
                f"usually {usual:.2f}"
            )

    def _level(self, new: Outcomes) -> Iterator[str]:
        """The prices have moved further together than a market can in that time."""
        logs, usual = _errors(new).logs, _errors(self._usual).logs
        level = float(np.median(logs) - np.median(usual))
        noise = 1.25 * max(_spread(logs), _spread(usual)) / math.sqrt(len(logs))
        days = UNDATED_DAYS
        if new.days is not None:
            days = max(round(np.median(new.days) - self._active.artifact.market.last_day), 30)
        record = self._greatest_move(days)
        if (
            abs(level)
            > max(LEAST_MOVE + YEARLY_MOVE * days / 365, MOVE_MARGIN * record) + 3 * noise
        ):
            cause = "which is further than a market moves in that time"
            if abs(level) > math.log(OTHER_UNIT):
                cause = "as if in another unit"
            elif record > 0.005:
                cause += f": this one has never moved over {math.expm1(record):.0%} in {days} days"
            yield f"the {len(logs):,} new prices are {_times(logs)}, {cause}"

    def _greatest_move(self, days: int) -> float:
        if not (index := self._active.artifact.price_index):
            return 0.0
        levels = np.log(index.values)
        return float(np.abs(np.interp(index.starts + days, index.starts, levels) - levels).max())

    def _odd_prices(self, rows: Ints, new: Outcomes) -> Iterator[str]:
        """More prices lie far from their estimates, on one side, than chance explains. Distances
        are taken both in logs and against each row's interval."""
        errors, usual, sales = _errors(new), _errors(self._usual), self._sales.take(rows)
        most_stretch = 1 / max(np.quantile(np.abs(usual.scores), LEVEL), 1e-9)
        for (sign, allowed), (ours, theirs) in product(_SIDES, zip(errors, usual, strict=True)):
            # The model was fitted on its own sales, so their errors are too small. They are
            # stretched to the usual new error, but no further than to fill the intervals.
            stretch = np.median(np.abs(ours)) / max(np.median(np.abs(theirs)), 1e-9)
            odd, known = _odd(sales, sign * errors.logs), _odd(self._known, sign * theirs, 0)
            odd = odd[np.argsort(-sign * ours[odd])]
            reach = ERROR_MARGIN * max(min(stretch, most_stretch), 1) * sign * theirs[known]
            further = (reach >= sign * ours[odd, None]).sum(axis=1)
            rates = np.minimum(RATE_MARGIN * (further + 1) / len(theirs) + allowed, 1)
            chances = bdtrc(np.arange(len(odd)), len(rows), rates)
            chances[: MIN_ROWS - 1] = 1
            if len(odd) and chances.min() < CHANCE:
                odd = odd[: int(chances.argmin()) + 1]
                expected = math.ceil(rates[len(odd) - 1] * len(rows))
                yield (
                    f"{len(odd):,} of {len(rows):,} new prices are {_times(errors.logs[odd])}, "
                    f"where chance explains {expected:,}: {self._listed(rows[odd])}"
                )

    def _note_odd_prices(self) -> None:
        rows = self._given[self._at_market[self._given]]
        if self._active.schema.target.is_price and len(rows):
            errors = _errors(self._outcomes(rows))
            odd = np.flatnonzero((np.abs(errors.logs) > math.log(2)) & (np.abs(errors.scores) > 2))
            if len(odd):
                listed = self._listed(rows[odd[np.argsort(-np.abs(errors.scores[odd]))]])
                far = (
                    f"The price is over twice or under half its estimate in {format_rows(len(odd))}"
                )
                self._notes.append(
                    Note(f"{far}: {listed}. Correct any that is wrong.", Concern.MEDIUM)
                )

    def _listed(self, rows: Ints) -> str:
        lines, prices = self._merged.lines, self._merged.sales.prices
        return join_truncated(
            (f"{lines[r]} ({format_number(prices[r])})" for r in rows.tolist()), 5, "; "
        )


def _errors(outcomes: Outcomes) -> _Errors:
    predictions = outcomes.predictions
    assert isinstance(predictions, RegressionPredictions)
    estimates = predictions.estimate.clip(1e-9)
    logs = np.log(outcomes.y_true.clip(1e-9) / estimates)
    if predictions.high is None:
        return _Errors(logs, logs / math.log(ODD_RATIO))
    return _Errors(logs, logs / np.log(predictions.high.clip(1e-9) / estimates).clip(0.01))


def _odd(sales: SalesTable, errors: Floats, least: float = math.log(ODD_RATIO)) -> Ints:
    """The rows whose errors are over `least`, greatest first. Those of one price and date may be
    one deed's, and those of one building are off together, so only the first of them counts."""
    rows = np.argsort(-errors, kind="stable")[: (errors > least).sum()]
    rows = rows[occurrences(combine(sales.days, sales.prices)[rows]) == 0]
    sites = sales.keys[rows, PLACE]
    if sales.addresses:
        buildings = address_keys([without_unit(sales.addresses[row]) for row in rows.tolist()])
        sites = np.where(buildings == NO_KEY, sites, buildings)
    return np.asarray(rows[(sites == NO_KEY) | (occurrences(sites) == 0)])


def _times(logs: Floats) -> str:
    ratio = math.exp(np.median(logs))
    return f"about {format_number(float(f'{ratio:.2g}'))} times their estimates"


def _spread(logs: Floats) -> float:
    return robust_std(logs - np.median(logs))


def _loss(outcomes: Outcomes) -> float:
    return float(row_losses(outcomes.y_true, outcomes.predictions).mean())


def _rank_correlation(outcomes: Outcomes) -> float:
    """Of the targets with the estimates; or of the first class with its probability."""
    truth = outcomes.y_true == 0 if outcomes.target.is_class else outcomes.y_true
    ranks = pd.DataFrame({"truth": truth, "estimate": outcomes.predictions.monitored}).rank()
    return float(np.nan_to_num(ranks.corr().to_numpy()[0, 1], nan=1.0).clip(-0.999, 0.999))
