"""Picklable request and response types, and the limits on what a worker does itself."""

from collections.abc import Callable
from typing import Any, NamedTuple

from valuer.errors import LimitError
from valuer.inference.predictor import BatchResult, Predictor
from valuer.inference.warnings import warning
from valuer.schemas.options import Options
from valuer.schemas.outputs import WarningCode
from valuer.valuation_log.entries import Entry
from valuer_service.monitoring.usage import UsageCounts
from valuer_service.protocol.query import Query
from valuer_service.settings import Settings

# A worker does this much itself, since it keeps other requests waiting for a few milliseconds.
INLINE_MAX_ROWS, INLINE_MAX_CELLS, INLINE_MAX_DETAILED_ROWS = 1_000, 16_000, 8

JSON, CSV = b"application/json", b"text/csv; charset=utf-8"


class PredictRequest(NamedTuple):
    body: bytes
    content_type: str
    query: Query
    settings: Settings
    inline: bool  # It is being handled in the worker itself, which takes only small ones.


class PredictResponse(NamedTuple):
    body: bytes
    media_type: bytes


class Answered(NamedTuple):
    """A request's predictions, before its body is written.

    `entries` is empty while the log is off. `write` takes whether they are in the log, or None
    while it is off.
    """

    usage: UsageCounts
    entries: list[Entry]
    write: Callable[[bool | None], PredictResponse]


class Handler(NamedTuple):
    """One kind of request. `parse` gives None for an `inline` one that is too large."""

    parse: Callable[[Predictor, PredictRequest], Any]
    predict: Callable[[Predictor, PredictRequest, Any], Answered]


def usage_of(predictor: Predictor, batch: BatchResult) -> UsageCounts:
    return UsageCounts(len(batch.forward.features), batch.codes, predictor.drift_counts(batch))


def check_size(rows: int, settings: Settings, options: Options, most: int) -> None:
    """Refuse rows past a limit. `most` is the limit without explanations or comparables."""
    if rows > most:
        raise LimitError(f"Such a request holds at most {most:,} rows.")
    if options.detailed and rows > (most := settings.max_detailed_rows):
        raise LimitError(f"With explain or comparables, a request holds at most {most:,} rows.")


def is_small(rows: int, columns: int, options: Options) -> bool:
    most = INLINE_MAX_DETAILED_ROWS if options.detailed else INLINE_MAX_ROWS
    return rows <= most and rows * columns <= INLINE_MAX_CELLS


NOT_LOGGED = warning(
    WarningCode.NOT_LOGGED,
    "valuation_id",
    "The valuation log is not available, so this answer has no id and is not in it.",
)
