"""Counts each model's rows and warnings, and follows its drift."""

from typing import NamedTuple

from valuer.base.arrays import Ints
from valuer.inference.predictor import Predictor
from valuer.schemas.outputs import WarningCode
from valuer_service.monitoring.drift import Drift, Window
from valuer_service.monitoring.shared_counters import SharedCounters

CODES = [code.value for code in WarningCode]
_SLOTS = {code: slot for slot, code in enumerate(CODES)}


class UsageCounts(NamedTuple):
    """What monitoring counts of some answers."""

    rows: int
    codes: list[str]
    bins: Ints


class Usage:
    """A model's array holds a count per warning code, then its rows. It outlives its versions."""

    def __init__(self, counters: SharedCounters) -> None:
        self._counters = counters
        self._rows = counters.own("rows", 1).data
        self._windows: dict[str, Window] = {}

    def count(self, predictor: Predictor, usage: UsageCounts, *, active: bool) -> None:
        """Only the `active` version's rows count towards drift."""
        if active:
            self._window(predictor).add(usage.rows, usage.bins)
        counts = self._counters.own(f"usage-{predictor.name}", len(CODES) + 1).data
        self._rows[0] += usage.rows
        counts[-1] += usage.rows
        for code in usage.codes:
            counts[_SLOTS[code]] += 1

    def all_rows(self) -> int:
        """The rows that all workers have answered, for all models."""
        return int(self._counters.of_all_workers("rows", 1).sum())

    def totals(self, name: str) -> tuple[int, dict[str, int]]:
        """A model's rows, and its warnings by code, over all workers."""
        counts = self._counters.of_all_workers(f"usage-{name}", len(CODES) + 1)
        *warnings, rows = counts.sum(axis=0).tolist()
        return rows, dict(zip(CODES, warnings, strict=True))

    def drift(self, predictor: Predictor) -> Drift:
        """How far a version's recent rows are from its training rows."""
        return self._window(predictor).measure()

    def _window(self, predictor: Predictor) -> Window:
        window = self._windows.get(predictor.name)
        if window is None or window.predictor is not predictor:
            if window:
                window.close()
            window = self._windows[predictor.name] = Window(self._counters, predictor)
        return window
