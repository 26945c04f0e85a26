"""Writes tables so that users' text stays text in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from valuer.errors import InputError, LimitError
from valuer.files import replacing
from valuer.tables.cells import Cell, text_of
from valuer.tables.numbers import readings
from valuer.tables.table import Table

SHEET_ROWS = 1_048_576
SHEET_CELL_LENGTH = 32_767

_FORMULA = re.compile(r"[\t\r]|\s*(=|[-+@].)", re.DOTALL)
_MAYBE_FORMULA = re.compile(r"\0(?:[\s=@]|[-+](?![\d.,]*\0))")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,7}[1-9])?", re.ASCII)


def csv_text(tables: Iterable[Table]) -> Iterator[str]:
    """The header and the rows, a run at a time."""
    for index, table in enumerate(tables):
        buffer = io.StringIO()
        # The default line ending makes the writer quote a cell that holds either of its halves.
        writer = csv.writer(buffer)
        if index == 0:
            writer.writerow(_defused(table.names))
        types = table.arrow_types or [None] * len(table.names)
        columns = [
            cells if kind is float else _defused(cells)
            for cells, kind in zip(table.columns, types, strict=True)
        ]
        writer.writerows(zip(*columns, strict=True))
        yield buffer.getvalue()


def write_table(path: Path, tables: Iterable[Table]) -> None:
    """Write in the format that the file's ending names. The file appears whole or not at all."""
    writers: dict[str, Callable[[Path, Iterable[Table]], None]]
    writers = {
        ".csv": _write_csv,
        "": _write_csv,
        ".xlsx": _write_workbook,
        ".parquet": _write_parquet,
    }
    if (write := writers.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path.name}: end its name with .csv, .xlsx or .parquet.")
    with replacing(path) as draft:
        write(draft, tables)


def _defused(cells: Sequence[Cell]) -> Sequence[Cell]:
    try:
        joined = "\0".join(cells)
    except TypeError:
        cells = [text_of(cell) if cell is not None else "" for cell in cells]
        joined = "\0".join(cells)
    if not _MAYBE_FORMULA.search(f"\0{joined}\0"):
        return cells
    return [f"'{text}" if _FORMULA.match(text) and not readings(text) else text for text in cells]


def _write_csv(path: Path, tables: Iterable[Table]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_text(tables))


def _write_parquet(path: Path, tables: Iterable[Table]) -> None:
    from valuer.tables.parquet import write_parquet

    write_parquet(path, tables)


def _write_workbook(path: Path, tables: Iterable[Table]) -> None:
    settings = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd",
        "remove_timezone": True,
    }
    try:
        with xlsxwriter.Workbook(path, settings) as book:
            sheet, row = book.add_worksheet("predictions"), 0
            for table in tables:
                if row + len(table) >= SHEET_ROWS + (row > 0):
                    raise LimitError(f"A sheet holds {SHEET_ROWS:,} rows. Write .csv or .parquet.")
                header = [] if row else [table.names]
                for cells in [*header, *zip(*table.columns, strict=True)]:
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell)
                    row += 1
    except FileCreateError as error:
        raise error.args[0] from None


def _write_cell(sheet: Any, row: int, column: int, cell: Cell) -> None:
    text = text_of(cell)
    if isinstance(cell, date):
        sheet.write_datetime(row, column, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, cell)
    elif row and len(text) <= 16 and _PLAIN_NUMBER.fullmatch(text):  # Shown just as it was typed.
        sheet.write_number(row, column, float(text))
    elif len(text) > SHEET_CELL_LENGTH:
        raise LimitError(f"A sheet's cell holds {SHEET_CELL_LENGTH:,} characters. Write .csv.")
    elif text:
        sheet.write_string(row, column, text)
