"""What a handler takes and gives, and the limits on what a worker does itself."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from valuer.errors import LimitError
from valuer.inference.inputs import Inputs
from valuer.inference.predictor import Predictor
from valuer.schemas.options import Options
from valuer.valuation_log.entries import Attribution
from valuer_service.prediction.score import Rows, Scored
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


class Decoded(NamedTuple):
    """A request's validated rows, in one part or more, and how to answer once they are scored."""

    parts: Sequence[tuple[Inputs, Rows]]
    options: Options
    encode: Callable[[list[Scored]], PredictResponse]
    # By part, each row's reference, if the body has any. They win over the query's.
    references: Sequence[Sequence[str | None]] = ()


# Decodes one kind of request. It gives None for an `inline` one that is too large.
Handler = Callable[[Predictor, PredictRequest], Decoded | None]


def score(
    predictor: Predictor, decoded: Decoded, request: PredictRequest, caller: str | None
) -> list[Scored]:
    """Score each part of a request. `caller` is the name of its key."""
    logs, usual = bool(request.settings.database), (caller, request.query.reference)
    scored = []
    for number, (inputs, rows) in enumerate(decoded.parts):
        references = decoded.references[number] if decoded.references else ()
        own: list[Attribution] = [
            (caller, reference) if reference else usual for reference in references
        ]
        attributions = own or [usual] * len(inputs.values)
        scored.append(Scored(predictor, inputs, rows, decoded.options, attributions, logs=logs))
    return scored


def check_size(rows: int, settings: Settings, options: Options, most: int) -> None:
    """Refuse rows past a limit. `most` is the limit without explanations or comparables."""
    if rows > most:
        raise LimitError(f"Such a request holds at most {most:,} rows.")
    if options.detailed and rows > (most := settings.max_detailed_rows):
        raise LimitError(f"With explain or comparables, a request holds at most {most:,} rows.")


def is_small(rows: int, columns: int, options: Options) -> bool:
    """Whether a worker may score so many rows itself."""
    most = INLINE_MAX_DETAILED_ROWS if options.detailed else INLINE_MAX_ROWS
    return rows <= most and rows * columns <= INLINE_MAX_CELLS
