"""The constant-quality price index, of the whole market and of its kinds and districts."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.schemas.fields import Field
from valuer.schemas.results import IndexGroup, IndexPoint, Period, PriceIndex
from valuer.tables.cells import text_of


@dataclass(frozen=True)
class Grouping:
    """The groups that one field makes. Each array has a row per group."""

    position: int  # Of the field.
    codes: Floats  # The field's value in each group, in order.
    departures: Floats  # From the whole market, in logs, at each of `MarketMoves.knots`.
    sales: Ints  # By period.


@dataclass(frozen=True)
class MarketMoves:
    """The index from day to day, in logs. It goes on past the last sale, as a trend does."""

    days: Floats
    levels: Floats
    knots: Floats  # The middle day of each period, and then the last of `days`.
    groupings: tuple[Grouping, ...]
    applied: Ints  # The positions of the fields that move a sale: its kind, and one district.

    def change(self, raw_features: Floats, start: Floats, end: float) -> Floats:
        """The rise in logs from each row's `start` to the day `end`, for its kind and district."""
        rise = np.interp(end, self.days, self.levels) - np.interp(start, self.days, self.levels)
        for grouping in (each for each in self.groupings if each.position in self.applied):
            matches = raw_features[:, grouping.position, None] == grouping.codes
            for row, group in np.argwhere(matches).tolist():
                then, now = np.interp([start[row], end], self.knots, grouping.departures[group])
                rise[row] += now - then
        return np.asarray(rise)


@dataclass(frozen=True)
class IndexSeries:
    period: Period
    starts: Floats  # The first day of each period.
    values: Floats  # From 100.
    sales: Ints
    moves: MarketMoves | None  # None in a model of format 2.

    @property
    def groupings(self) -> dict[int, Grouping]:
        """Each grouping by the position of its field."""
        return {each.position: each for each in self.moves.groupings} if self.moves else {}

    def deflated(self, prices: Floats, days: Floats) -> Floats:
        """Prices on some days, at the market's first level. Format 2 leaves them as they are."""
        if not (moves := self.moves):
            return prices
        return np.asarray(
            prices * np.exp(moves.levels[0] - np.interp(days, moves.days, moves.levels))
        )

    def published(self, by: tuple[Field, Grouping] | None = None) -> PriceIndex:
        """The index as an answer gives it, perhaps with the groups of one field."""
        groups = []
        if by:
            field, grouping = by
            rises = np.exp(grouping.departures[:, :-1] - grouping.departures[:, :1])
            for code, rise, sales in zip(grouping.codes, rises, grouping.sales, strict=True):
                name = text_of(field.decode(float(code)))
                groups.append(
                    IndexGroup(group=name, points=self._points(self.values * rise, sales))
                )
        points = self._points(self.values, self.sales)
        return PriceIndex(period=self.period, points=points, groups=groups)

    def _points(self, values: Floats, sales: Ints) -> list[IndexPoint]:
        rows = zip(self.starts.tolist(), values.tolist(), sales.tolist(), strict=True)
        return [
            IndexPoint(date=date.fromordinal(int(day)).isoformat(), value=value, sales=count)
            for day, value, count in rows
        ]
