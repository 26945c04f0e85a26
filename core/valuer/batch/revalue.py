"""Values a whole book or roll at one date: a file of any length, or a table in memory."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from valuer.batch.folders import score_files
from valuer.batch.run import BatchJob, BatchRun, BatchSummary, Progress
from valuer.batch.scoring import chunk_tasks, score
from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer.revaluation.book import Book, at_one_date, open_book
from valuer.revaluation.register import register_chunks, register_notes
from valuer.revaluation.totals import Totals
from valuer.schemas.options import Options
from valuer.schemas.revaluation import BookOptions
from valuer.tables.cells import Cell
from valuer.tables.table import ReadOptions, Table, concatenated


def revalue_files(
    predictor: Predictor,
    job: BatchJob,
    asked: BookOptions,
    output: Path | BinaryIO,
    scheduler: str | None,
    progress: Progress,
) -> BatchSummary:
    """As `score_files`, with a revaluation's columns and `totals`."""
    job = replace(job, options=at_one_date(predictor, job.options))
    predictor.check_options(job.options)
    first = BatchRun(predictor, job).first_chunk()
    book = (open_book if job.parts else _open_register)(predictor, job.options, asked, first)
    book = replace(
        book, about=f"Of {job.source.name if job.parts else 'the register'}. {book.about}"
    )
    if not job.parts and isinstance(output, Path) and output.is_dir():
        output /= "register.csv"
    return score_files(predictor, replace(job, book=book), output, scheduler, progress)


def revalue_table(
    predictor: Predictor,
    table: Table | None,
    options: Options,
    asked: BookOptions,
    reading: ReadOptions,
) -> tuple[Table, dict[str, list[Cell]], Totals]:
    """The table, or with None the register; its result columns; and their totals."""
    options = at_one_date(predictor, options)
    if table is None:
        whole = concatenated(list(register_chunks(predictor, options.as_of)))
        book = _open_register(predictor, options, asked, whole)
    else:
        whole, book = table, open_book(predictor, options, asked, table)
    [task] = chunk_tasks(lambda: [whole], book.schema, options, reading, predictor.resolver, book)
    scored, totals = score(predictor, task), Totals(book)
    assert scored.book_rows
    totals.add(whole, scored.book_rows)
    return whole, scored.columns, totals


def _open_register(
    predictor: Predictor, options: Options, asked: BookOptions, first: Table
) -> Book:
    try:
        book = open_book(predictor, options, asked, first)
    except InputError as error:
        advice = (
            "The register keeps only the model's fields. For other columns, give your own file."
        )
        raise InputError(f"{error.template} {advice}") from None
    return replace(book, notes=[*book.notes, *register_notes(predictor)])
