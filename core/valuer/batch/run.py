"""Reads a file or a folder of parts, has it scored, and writes the results in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from valuer.batch.executors import ChunkExecutor
from valuer.batch.scoring import ChunkTask, chunk_tasks, join
from valuer.errors import InputError, NoRowsError
from valuer.inference.predictor import Predictor
from valuer.pages.blocks import Section
from valuer.revaluation.book import Book
from valuer.revaluation.register import register_chunks
from valuer.revaluation.totals import Totals
from valuer.schemas.options import Options
from valuer.tables.formats.parts import in_order_of, with_partition
from valuer.tables.formats.reading import read_chunks
from valuer.tables.formats.writing import csv_text, write_table
from valuer.tables.table import Expected, ReadOptions, Table, name_key

Progress = Callable[[float, int], None]  # Takes the share of the input read, and the rows done.


@dataclass
class BatchSummary:
    rows: int = 0
    scored: int = 0
    undated: int = 0
    first_error: str | None = None
    notes: list[str] = field(default_factory=list)
    dates: set[str] = field(default_factory=set)  # At which rows were valued.
    totals: Totals | None = None  # Of a revaluation.

    def add(self, other: "BatchSummary") -> None:
        """Count in another summary's rows."""
        self.rows, self.scored = self.rows + other.rows, self.scored + other.scored
        self.undated += other.undated
        self.first_error = self.first_error or other.first_error
        self.notes += [note for note in other.notes if note not in self.notes]
        self.dates |= other.dates
        if self.totals and other.totals:
            self.totals.merge(other.totals)
        self.totals = self.totals or other.totals


@dataclass(frozen=True)
class BatchJob:
    """What to score. `parts` are files in `source`, or `source` itself. With none, it is the
    model's register."""

    source: Path
    parts: Sequence[Path]
    options: Options
    reading: ReadOptions
    book: Book | None = None


class BatchRun:
    """Writes all of a job's parts as one table."""

    def __init__(
        self, predictor: Predictor, job: BatchJob, progress: Progress | None = None
    ) -> None:
        self._predictor, self._schema = predictor, predictor.schema
        self._job, self._progress = job, progress
        self._total_bytes = sum(part.stat().st_size for part in job.parts)
        self._bytes_read = 0
        self._names: tuple[str, ...] = ()  # The first part's header.

    def write(self, executor: ChunkExecutor, output: Path | BinaryIO) -> BatchSummary:
        """Score the file into a path or a stream, and sum up what became of its rows."""
        summary = BatchSummary(totals=Totals(self._job.book) if self._job.book else None)
        tables = self._scored(executor, summary)
        if isinstance(output, Path):
            sheet = partial(_summary_sheet, summary.totals) if summary.totals else None
            write_table(output, tables, sheet)
        else:
            output.writelines(text.encode(errors="replace") for text in csv_text(tables))
        return summary

    def first_chunk(self) -> Table:
        """The job's first rows, or InputError."""
        return next(self._tasks()).table

    def _scored(self, executor: ChunkExecutor, summary: BatchSummary) -> Iterator[Table]:
        types = self._promoted_types()
        for task, scored in executor.score(self._tasks()):
            table, errors = task.table, scored.errors
            first_error = errors[min(errors)] if errors else None
            counts = len(table), len(table) - len(errors), scored.undated
            dates = set(filter(None, scored.columns.get("as_of", ())))
            summary.add(BatchSummary(*counts, first_error, table.encoding_notes, dates))
            if summary.totals and scored.book_rows:
                summary.totals.add(table, scored.book_rows)
            if types is not None:
                table = replace(
                    table, arrow_types=tuple(types.get(name_key(n)) for n in table.names)
                )
            yield join(table, scored.columns, task.book)
            if self._progress:
                self._progress(self._share_done(summary.rows), summary.rows)

    def _share_done(self, rows: int) -> float:
        if self._job.parts:
            return self._bytes_read / self._total_bytes
        return rows / self._predictor.manifest.properties

    def _promoted_types(self) -> dict[str, Any] | None:
        """Each column's type over several parts. It is text unless every part is Parquet."""
        if len(parts := self._job.parts) <= 1:
            return None
        if any(part.suffix.lower() != ".parquet" for part in parts):
            return {}
        from valuer.tables.formats.parquet import promoted_types

        return promoted_types(parts)

    def _tasks(self) -> Iterator[ChunkTask]:
        job, before = self._job, 0
        settings = self._schema, job.options, job.reading, self._predictor.resolver, job.book
        if not job.parts:
            yield from chunk_tasks(
                partial(register_chunks, self._predictor, job.options.as_of), *settings
            )
        for part in job.parts:
            try:
                yield from chunk_tasks(partial(self._chunks, part, before), *settings)
            except InputError as error:
                all_empty = not self._names and part == job.parts[-1]
                if all_empty or not isinstance(error, NoRowsError):
                    raise type(error)(f"{part.name}: {error.template}") from None
            before += part.stat().st_size

    def _chunks(self, part: Path, bytes_before: int) -> Iterator[Table]:
        with part.open("rb") as file:
            for chunk in read_chunks(file, Expected.by(self._schema), self._job.reading):
                self._bytes_read = bytes_before + file.tell()
                chunk = with_partition(chunk, part, self._job.source)
                if self._job.book and part != self._job.source:  # Its summary cites lines.
                    chunk = replace(chunk, files=[part.name] * len(chunk))
                self._names = self._names or chunk.names
                yield in_order_of(self._names, chunk)


def _summary_sheet(totals: Totals) -> list[Section]:
    from valuer.revaluation.page import summary_sheet  # `valuer predict` need not load Jinja.

    return summary_sheet(totals)
