"""Reads and writes Parquet, for those who installed the extra."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from valuer.errors import InputError, LimitError, NoRowsError
from valuer.tables.cells import text_of
from valuer.tables.layout import CHUNK_CELLS, check_names
from valuer.tables.table import Table

try:
    import pyarrow
    import pyarrow.parquet
except ImportError:
    raise InputError("Parquet needs an extra: install Valuer as `valuer[parquet]`.") from None


def read_parquet(file: BinaryIO, most_bytes: int | None) -> Iterator[Table]:
    try:
        source = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        names, types = tuple(source.schema_arrow.names), tuple(source.schema_arrow.types)
        check_names(names)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        if most_bytes and sum(group.total_byte_size for group in groups) > most_bytes:
            raise LimitError(f"A posted Parquet file holds at most {most_bytes:,} bytes unpacked.")
        if not source.metadata.num_rows or not names:
            raise NoRowsError("The table has a header but no rows.")
        first = 1
        for batch in source.iter_batches(max(CHUNK_CELLS // len(names), 1), use_threads=False):
            columns = [column.to_pylist() for column in batch.columns]
            yield Table(names, columns, range(first, first + len(batch)), arrow_types=types)
            first += len(batch)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"The Parquet file cannot be read ({error}).") from None


def write_parquet(path: Path, tables: Iterable[Table]) -> None:
    """A column keeps the type given in `arrow_types`. One with None there is text."""
    rest = iter(tables)
    first = next(rest)
    types = [pyarrow.float64() if kind is float else kind for kind in first.arrow_types]
    schema = pyarrow.schema(zip(first.names, (t or pyarrow.string() for t in types), strict=True))
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for table in chain([first], rest):
            columns = [
                cells if kind else [text_of(cell) for cell in cells]
                for cells, kind in zip(table.columns, types, strict=True)
            ]
            try:
                writer.write_table(pyarrow.table(columns, schema=schema))
            except pyarrow.ArrowException as error:
                raise InputError(f"The parts' columns differ in type ({error}).") from None
