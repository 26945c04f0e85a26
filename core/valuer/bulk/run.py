"""One run: reads the parts, has them scored, and writes the results in order."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from valuer.bulk.crews import Crew, local_crew
from valuer.bulk.parts import in_order_of, parts_of
from valuer.errors import InputError, NoRowsError
from valuer.options import Options
from valuer.predictor import Predictor
from valuer.tables.reading import read_chunks
from valuer.tables.scoring import Job, jobs, join
from valuer.tables.table import ReadOptions, Table
from valuer.tables.writing import csv_text, write_table

Progress = Callable[[float, int], None]  # Takes the share of the input read, and the rows done.


@dataclass
class Tally:
    rows: int = 0
    scored: int = 0
    first_error: str | None = None


class BulkRun:
    def __init__(
        self, predictor: Predictor, source: Path, options: Options, reading: ReadOptions
    ) -> None:
        self._predictor, self._options, self._reading = predictor, options, reading
        self._parts = {part: part.stat().st_size for part in parts_of(source)}
        self._bytes_read = 0
        self._names: tuple[str, ...] = ()  # The first part's header.

    def write(self, output: Path | BinaryIO, scheduler: str | None, progress: Progress) -> Tally:
        tally = Tally()
        with self._crew(scheduler) as crew:
            tables = self._scored(crew, tally, progress)
            if isinstance(output, Path):
                write_table(output, tables)
            else:
                output.writelines(text.encode() for text in csv_text(tables))
        return tally

    def _crew(self, scheduler: str | None) -> AbstractContextManager[Crew]:
        if scheduler is None:
            return local_crew(self._predictor)
        from valuer.bulk.cluster import cluster_crew

        return cluster_crew(self._predictor, scheduler)

    def _scored(self, crew: Crew, tally: Tally, progress: Progress) -> Iterator[Table]:
        for job, scored in crew.score(self._jobs()):
            tally.rows += len(job.table)
            tally.scored += len(job.table) - len(scored.errors)
            if scored.errors and not tally.first_error:
                tally.first_error = scored.errors[min(scored.errors)]
            yield join(job.table, scored)
            progress(self._bytes_read / sum(self._parts.values()), tally.rows)

    def _jobs(self) -> Iterator[Job]:
        for part in self._parts:
            try:
                chunks = self._chunks(part)
                yield from jobs(chunks, self._predictor.schema, self._options, self._reading)
            except InputError as error:
                last_hope = not self._names and part == list(self._parts)[-1]
                if last_hope or not isinstance(error, NoRowsError):
                    raise InputError(f"{part.name}: {error}") from None

    def _chunks(self, part: Path) -> Iterator[Table]:
        before = self._bytes_read
        with part.open("rb") as file:
            for chunk in read_chunks(file, self._predictor.schema.positions, self._reading):
                self._bytes_read = before + file.tell()
                self._names = self._names or chunk.names
                yield in_order_of(self._names, chunk)
