"""The one scoring step behind every kind of request: predict, prepare the log's entries, count."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import to_json

from valuer.inference.inputs import Inputs
from valuer.inference.predictor import Predictor
from valuer.inference.tasks import Answer
from valuer.inference.warnings import warning
from valuer.schemas.options import Options
from valuer.schemas.outputs import WarningCode
from valuer.valuation_log.entries import Attribution, Entry, make_entries
from valuer_service.monitoring.usage import UsageCounts

NOT_LOGGED = warning(
    WarningCode.NOT_LOGGED,
    "valuation_id",
    "The valuation log is not available, or the request is too large for it, so this answer has no "
    "id and is not in it.",
)

Rows = Callable[[], Sequence[Any]]  # Gives the rows as JSON has them. Only the log asks for them.


class Scored:
    """Some rows' predictions. Once `settle` has been told of the log, they can be encoded.

    Each row has its own attribution, since a batch may hold the rows of several callers.
    """

    def __init__(
        self,
        predictor: Predictor,
        inputs: Inputs,
        rows: Rows,
        options: Options,
        attributions: Sequence[Attribution],
        *,
        logs: bool,
    ) -> None:
        self._references = [reference for _, reference in attributions]
        self.predictor, self.inputs, self.options = predictor, inputs, options
        self.batch, self.entries = predictor.predict_arrays(inputs, options), list[Entry]()
        self.logged: bool | None = None  # None while the log is off.
        if logs:
            answers = self.answers()
            self.entries = make_entries(predictor, rows(), inputs, answers, options, attributions)

    def settle(self, logged: bool | None) -> UsageCounts:
        """Take note of whether the entries are in the log. Returns what monitoring counts."""
        self.logged, batch, rows = logged, self.batch, len(self.inputs.values)
        for row in range(rows if logged is False else 0):
            batch.warnings.setdefault(row, []).append(NOT_LOGGED)
        return UsageCounts(rows, batch.codes, self.predictor.drift_counts(batch))

    def answers(self) -> list[Answer]:
        """Each row's result, less its `valuation_id`."""
        answers = self.predictor.answers(self.inputs, self.batch, self.options)
        for row, reference in enumerate(self._references if any(self._references) else ()):
            if reference:
                answers[row]["reference"] = reference
        return answers

    def bodies(self) -> list[bytes]:
        """Each row's whole result as JSON."""
        if self.logged:
            return [f'{e.result[:-1]},"valuation_id":"{e.id}"}}'.encode() for e in self.entries]
        return list(map(to_json, self.answers()))

    def columns(self) -> dict[str, list[Any]]:
        """The results as a table's columns, with `valuation_id` unless the log is off."""
        ids = [entry.id if self.logged else None for entry in self.entries]
        columns = self.predictor.columns(self.batch, self.options)
        columns |= {"reference": self._references} if any(self._references) else {}
        return columns if self.logged is None else columns | {"valuation_id": ids}
