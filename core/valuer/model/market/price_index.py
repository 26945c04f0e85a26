"""The constant-quality price index."""

from dataclasses import dataclass
from datetime import date

from valuer.base.arrays import Floats, Ints
from valuer.schemas.results import IndexPoint, Period, PriceIndex


@dataclass(frozen=True)
class IndexSeries:
    period: Period
    starts: Floats  # The first day of each period.
    values: Floats  # From 100.
    sales: Ints

    def published(self) -> PriceIndex:
        """The index as an answer gives it."""
        rows = zip(self.starts.tolist(), self.values.tolist(), self.sales.tolist(), strict=True)
        points = [
            IndexPoint(date=date.fromordinal(int(day)).isoformat(), value=value, sales=count)
            for day, value, count in rows
        ]
        return PriceIndex(period=self.period, points=points)
