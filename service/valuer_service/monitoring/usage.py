"""Counts each model's rows and warnings, and follows its drift."""

from valuer.model.cautions import CODES
from valuer.predictor import Predictor
from valuer_service.monitoring.board import Board
from valuer_service.monitoring.drift import Drift, Window
from valuer_service.tasks import Tally

_SLOTS = {code: slot for slot, code in enumerate(CODES)}


class Usage:
    """A model's array holds a count per warning code, then its rows. It outlives its versions."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._rows = board.own("rows", 1).data
        self._windows: dict[str, Window] = {}

    def count(self, predictor: Predictor, tally: Tally, *, retired: bool) -> None:
        """A version that was `retired` while it worked must not displace its heir's window."""
        if not retired:
            self._window(predictor).add(tally.rows, tally.bins)
        counts = self._board.own(f"usage-{predictor.name}", len(CODES) + 1).data
        self._rows[0] += tally.rows
        counts[-1] += tally.rows
        for code in tally.codes:
            counts[_SLOTS[code]] += 1

    def all_rows(self) -> int:
        return int(self._board.of_all_workers("rows", 1).sum())

    def totals(self, name: str) -> tuple[int, dict[str, int]]:
        """A model's rows, and its warnings by code, over all workers."""
        counts = self._board.of_all_workers(f"usage-{name}", len(CODES) + 1)
        *warnings, rows = counts.sum(axis=0).tolist()
        return rows, dict(zip(CODES, warnings, strict=True))

    def drift(self, predictor: Predictor) -> Drift:
        return self._window(predictor).measure()

    def _window(self, predictor: Predictor) -> Window:
        window = self._windows.get(predictor.name)
        if window is None or window.predictor is not predictor:
            if window:
                window.close()
            window = self._windows[predictor.name] = Window(self._board, predictor)
        return window
