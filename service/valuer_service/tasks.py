"""The work of a request, from its body to its answer. It runs in the worker or in the annex."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from valuer.arrays import Ints
from valuer.errors import InputError, LimitError
from valuer.options import Options
from valuer.predictor import Answers, Predictor
from valuer.tables.table import Table
from valuer_service.bodies import CSV_TYPES, parse_json, posted_file, type_parameter
from valuer_service.failures import refusal
from valuer_service.query import Query
from valuer_service.settings import Settings
from valuer_service.tensors import read_inference, write_inference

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


def answer_json(predictor: Predictor, task: Task) -> Reply:
    try:
        sent = parse_json(task.body)
        several = isinstance(sent, list)
        if several:
            _check_size(len(sent), predictor, task, task.query.options)
        answers = predictor.answer(
            sent if several else [sent], task.query.options, numbered=several
        )
    except InputError as error:
        raise refusal(error) from None
    body = to_json(answers.results if several else answers.results[0])
    return Reply(body, JSON, tally_of(predictor, answers))


def answer_tensors(predictor: Predictor, task: Task) -> Reply:
    try:
        inference = read_inference(parse_json(task.body), predictor.schema)
        _check_size(inference.row_count, predictor, task, inference.options)
        answers = predictor.answer(inference.rows(), inference.options)
    except InputError as error:
        raise InputError(str(error)) from None  # The protocol has room for one message only.
    body = to_json(write_inference(inference, predictor, answers))
    return Reply(body, JSON, tally_of(predictor, answers))


def answer_table(predictor: Predictor, task: Task) -> Reply:
    # Imported here, so that a worker which is sent no table starts sooner and stays smaller.
    from valuer.tables.scoring import jobs, join, score
    from valuer.tables.writing import csv_text

    bins, codes = np.zeros_like(predictor.artifact.profile.counts), list[str]()

    def scored_tables() -> Iterator[Table]:
        for job in jobs(_read(predictor, task), predictor.schema, *task.query):
            scored = score(predictor, job)
            np.add(bins, scored.bins, out=bins)
            codes.extend(scored.codes)
            yield join(job.table, scored)

    body = b"".join(text.encode(errors="replace") for text in csv_text(scored_tables()))
    return Reply(body, CSV, Tally(int(bins[-1].sum()), codes, bins))


def tally_of(predictor: Predictor, answers: Answers) -> Tally:
    outcome = answers.outcome
    codes = [caution["code"] for cautions in outcome.cautions.values() for caution in cautions]
    bins = predictor.artifact.profile.bins(answers.values, outcome.numbers)
    return Tally(len(answers.results), codes, bins)


def _read(predictor: Predictor, task: Task) -> Sequence[Table]:
    """The whole table, so that one past the limit is refused before any of it is scored."""
    from valuer.tables.reading import is_packed, read_chunks

    file = posted_file(task.body, task.content_type)
    reading, settings = task.query.reading, task.settings
    if task.in_worker and is_packed(file):
        raise TooHeavyError
    charset = type_parameter(task.content_type, "charset")
    if charset and not reading.encoding and task.content_type.lower().startswith(CSV_TYPES):
        reading = reading.checked(**reading.model_dump() | {"encoding": charset})
    chunks, rows = [], 0
    for chunk in read_chunks(
        file, predictor.schema.positions, reading, settings.max_unpacked_bytes
    ):
        chunks.append(chunk)
        if (rows := rows + len(chunk)) > settings.max_table_rows:
            raise LimitError(f"A posted table holds at most {settings.max_table_rows:,} rows.")
    _check_weight(rows, predictor, task, task.query.options)
    return chunks


def _check_size(rows: int, predictor: Predictor, task: Task, options: Options) -> None:
    if rows > task.settings.max_json_rows:
        raise LimitError(f"A JSON request holds at most {task.settings.max_json_rows:,} rows.")
    if options.detailed and rows > (most := task.settings.max_detailed_rows):
        raise LimitError(f"With explain or comparables, a request holds at most {most:,} rows.")
    _check_weight(rows, predictor, task, options)


def _check_weight(rows: int, predictor: Predictor, task: Task, options: Options) -> None:
    most = min(LIGHT_ROWS, LIGHT_CELLS // len(predictor.schema.fields))
    if task.in_worker and rows > (LIGHT_DETAILED_ROWS if options.detailed else most):
        raise TooHeavyError
