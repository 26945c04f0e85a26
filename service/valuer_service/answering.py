"""The three kinds of work: JSON rows, tensors and a table, each from its body to its answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic_core import to_json

from valuer.errors import InputError, LimitError, Problem
from valuer.predictor import Predictor
from valuer.tables.table import Table
from valuer_service.bodies import CSV_TYPES, parse_json, posted_file, type_parameter
from valuer_service.failures import refusal
from valuer_service.tasks import (
    CSV,
    JSON,
    LIGHT_CELLS,
    LIGHT_ROWS,
    Reply,
    Tally,
    Task,
    TooHeavyError,
    check_size,
    tally_of,
)
from valuer_service.tensors import read_inference, write_inference

CELL_BYTES = 8  # What a cell takes in memory, besides its text.


def answer_json(predictor: Predictor, task: Task) -> Reply:
    try:
        sent = parse_json(task.body)
        several = isinstance(sent, list)
        if several:
            check_size(len(sent), predictor, task, task.query.options)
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
        check_size(inference.row_count, predictor, task, inference.options)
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

    try:
        body = b"".join(text.encode(errors="replace") for text in csv_text(scored_tables()))
    except InputError as error:
        raise InputError([_for_http(problem) for problem in error.problems]) from None
    return Reply(body, CSV, Tally(int(bins[-1].sum()), codes, bins))


def _for_http(problem: Problem) -> Problem:
    """The readers' advice names the command's options."""
    option = re.search("--(decimal|day-first|encoding|sheet)", problem.msg)
    if not option:
        return problem
    return replace(problem, msg=f"{problem.msg} (in a URL, ?{option[1].replace('-', '_')}=...)")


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
    chunks = read_chunks(file, predictor.schema.positions, reading, settings.max_unpacked_bytes)
    return list(_within_limits(chunks, task))


def _within_limits(chunks: Iterable[Table], task: Task) -> Iterator[Table]:
    """Short rows are padded and repeated texts unpacked, so a small body may be a large table."""
    rows, size, settings = 0, 0, task.settings
    for chunk in chunks:
        rows += len(chunk)
        if rows > settings.max_table_rows:
            raise LimitError(f"A posted table holds at most {settings.max_table_rows:,} rows.")
        if task.in_worker and (rows > LIGHT_ROWS or rows * len(chunk.names) > LIGHT_CELLS):
            raise TooHeavyError
        size += CELL_BYTES * len(chunk) * len(chunk.names)
        size += sum(len(cell) for cells in chunk.columns for cell in cells if type(cell) is str)
        if size > (most := settings.max_unpacked_bytes):
            raise LimitError(f"A posted table holds at most {most:,} bytes unpacked.")
        yield chunk
