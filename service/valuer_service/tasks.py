"""A request as a task and its reply, which may cross to the annex; and what is too heavy."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from valuer.arrays import Ints
from valuer.errors import LimitError
from valuer.options import Options
from valuer.predictor import Answers, Predictor
from valuer_service.query import Query
from valuer_service.settings import Settings

# What a worker does itself, since it keeps other requests waiting for some milliseconds at most.
LIGHT_ROWS, LIGHT_CELLS, LIGHT_DETAILED_ROWS = 1_000, 16_000, 8

JSON, CSV = b"application/json", b"text/csv; charset=utf-8"


class TooHeavyError(Exception):
    """The task was begun in the worker, and belongs in the annex."""


class Task(NamedTuple):
    body: bytes
    content_type: str
    query: Query
    settings: Settings
    in_worker: bool = True


class Tally(NamedTuple):
    """What monitoring counts of some answers."""

    rows: int
    codes: Iterable[str]
    bins: Ints


class Reply(NamedTuple):
    body: bytes
    media_type: bytes
    tally: Tally | None


Work = Callable[[Predictor, Task], Reply]


def tally_of(predictor: Predictor, answers: Answers) -> Tally:
    bins = predictor.artifact.profile.bins(answers.values, answers.outcome.numbers)
    return Tally(len(answers.results), answers.outcome.codes, bins)


def check_size(rows: int, predictor: Predictor, task: Task, options: Options) -> None:
    """Refuse JSON rows past a limit, and send many to the annex."""
    if rows > task.settings.max_json_rows:
        raise LimitError(f"A JSON request holds at most {task.settings.max_json_rows:,} rows.")
    if options.detailed and rows > (most := task.settings.max_detailed_rows):
        raise LimitError(f"With explain or comparables, a request holds at most {most:,} rows.")
    light = min(LIGHT_ROWS, LIGHT_CELLS // len(predictor.schema.fields))
    if task.in_worker and rows > (LIGHT_DETAILED_ROWS if options.detailed else light):
        raise TooHeavyError
