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

    def add(self, other: "BatchSummary") -> None:
        """Count in another summary's rows."""
        self.rows, self.scored = self.rows + other.rows, self.scored + other.scored
        self.undated += other.undated
        self.first_error = self.first_error or other.first_error
        self.notes += [note for note in other.notes if note not in self.notes]


@dataclass(frozen=True)
class BatchJob:
    """What to score. `parts` are files in `source`, or `source` itself."""

    source: Path
    parts: Sequence[Path]
    options: Options
    reading: ReadOptions


class BatchRun:
    """Writes all of a job's parts as one table."""

    def __init__(
        self, predictor: Predictor, job: BatchJob, progress: Progress | None = None
    ) -> None:
        self._schema, self._resolver = predictor.schema, predictor.resolver
        self._job, self._progress = job, progress
        self._total_bytes = sum(part.stat().st_size for part in job.parts)
        self._bytes_read = 0
        self._names: tuple[str, ...] = ()  # The first part's header.

    def write(self, executor: ChunkExecutor, output: Path | BinaryIO) -> BatchSummary:
        """Score the file into a path or a stream, and sum up what became of its rows."""
        summary = BatchSummary()
        tables = self._scored(executor, summary)
        if isinstance(output, Path):
            write_table(output, tables)
        else:
            output.writelines(text.encode(errors="replace") for text in csv_text(tables))
        return summary

    def _scored(self, executor: ChunkExecutor, summary: BatchSummary) -> Iterator[Table]:
        types = self._promoted_types()
        for task, scored in executor.score(self._tasks()):
            table, errors = task.table, scored.errors
            first_error = errors[min(errors)] if errors else None
            counts = len(table), len(table) - len(errors), scored.undated
            summary.add(BatchSummary(*counts, first_error, table.encoding_notes))
            if types is not None:
                table = replace(
                    table, arrow_types=tuple(types.get(name_key(n)) for n in table.names)
                )
            yield join(table, scored.columns)
            if self._progress:
                self._progress(self._bytes_read / self._total_bytes, summary.rows)

    def _promoted_types(self) -> dict[str, Any] | None:
        """Each column's type over several parts. It is text unless every part is Parquet."""
        if len(parts := self._job.parts) == 1:
            return None
        if any(part.suffix.lower() != ".parquet" for part in parts):
            return {}
        from valuer.tables.formats.parquet import promoted_types

        return promoted_types(parts)

    def _tasks(self) -> Iterator[ChunkTask]:
        job, before = self._job, 0
        for part in job.parts:
            try:
                chunks = partial(self._chunks, part, before)
                yield from chunk_tasks(
                    chunks, self._schema, job.options, job.reading, self._resolver
                )
            except InputError as error:
                only_hope = not self._names and part == job.parts[-1]
                if only_hope or not isinstance(error, NoRowsError):
                    raise type(error)(f"{part.name}: {error.template}") from None
            before += part.stat().st_size

    def _chunks(self, part: Path, bytes_before: int) -> Iterator[Table]:
        with part.open("rb") as file:
            for chunk in read_chunks(file, Expected.by(self._schema), self._job.reading):
                self._bytes_read = bytes_before + file.tell()
                chunk = with_partition(chunk, part, self._job.source)
                self._names = self._names or chunk.names
                yield in_order_of(self._names, chunk)
