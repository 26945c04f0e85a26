"""Writes tables so that users' text stays text in a spreadsheet."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from valuer.base.files import atomic_write
from valuer.errors import InputError, LimitError
from valuer.pages.blocks import Section
from valuer.tables.cells import Cell, text_of
from valuer.tables.formats.summary_sheet import write_summary
from valuer.tables.numbers import parse_candidates
from valuer.tables.table import Table

SHEET_ROWS = 1_048_576
SHEET_CELL_LENGTH = 32_767

_FORMULA = re.compile(r"[\t\r]|\s*(=|[-+@].)", re.DOTALL)
_MAYBE_FORMULA = re.compile(r"\0(?:[\s=@]|[-+](?![\d.,]*\0))")
_SPECIAL = '"\r\n'
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,7}[1-9])?", re.ASCII)

Summary = Callable[[], Sequence[Section]]  # It is asked for once all the rows are written.


def csv_text(tables: Iterable[Table], separator: str = ",") -> Iterator[str]:
    """The header and the rows, a chunk at a time. With semicolons, results have decimal commas.

    Whole columns are checked at once: `csv.writer` would take a quarter of a bulk run's time.
    """
    for index, table in enumerate(tables):
        if index == 0:
            yield separator.join(_csv_cells(table.names, separator)) + "\r\n"
        types = table.arrow_types or [None] * len(table.names)
        columns: list[Sequence[str]] = []
        typed = zip(table.columns, types, strict=True)
        for is_numeric, run in groupby(typed, lambda column: column[1] in (float, int)):
            adjacent = [cells for cells, _ in run]
            if is_numeric:
                columns.append(_csv_numbers(adjacent, separator))
            else:
                columns += (_csv_cells(cells, separator) for cells in adjacent)
        yield "\r\n".join([*map(separator.join, zip(*columns, strict=True)), ""])


def write_table(path: Path, tables: Iterable[Table], summary: Summary | None = None) -> None:
    """Write in the format that the file's ending names. The file appears whole or not at all.

    A workbook gets any `summary` as a second sheet.
    """
    writers: dict[str, Callable[[Path, Iterable[Table]], None]]
    writers = {".csv": _write_csv, "": _write_csv, ".parquet": _write_parquet}
    writers[".xlsx"] = partial(_write_workbook, summary=summary)
    if (write := writers.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path.name}: end its name with .csv, .xlsx or .parquet.")
    with atomic_write(path) as temp_path:
        write(temp_path, tables)


def _csv_numbers(columns: Sequence[Sequence[Cell]], separator: str) -> list[str]:
    """One text a row for some adjacent columns of numbers. They are spelt as in a JSON answer,
    which is also several times quicker than Python's own spelling."""
    text = to_json(list(zip(*columns, strict=True))).decode()[2:-2]
    text = text.replace("null", "") if "n" in text else text
    if separator != ",":
        text = text.replace(",", separator).replace(".", "," if separator == ";" else ".")
    return text.split(f"]{separator}[")[: len(columns[0])]


def _csv_cells(cells: Sequence[Cell], separator: str) -> Sequence[str]:
    """With formulas defused, and with quotes where RFC 4180 wants them."""
    try:
        joined = "\0".join(cells)
    except TypeError:
        return _csv_cells(["" if cell is None else text_of(cell) for cell in cells], separator)
    if _MAYBE_FORMULA.search(f"\0{joined}\0"):
        cells = [f"'{t}" if _FORMULA.match(t) and not parse_candidates(t) else t for t in cells]
    if not any(special in joined for special in separator + _SPECIAL):
        return cells
    needs_quotes = re.compile(f"[{re.escape(separator + _SPECIAL)}]").search
    return ['"' + t.replace('"', '""') + '"' if t and needs_quotes(t) else t for t in cells]


def _write_csv(path: Path, tables: Iterable[Table]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_text(tables))


def _write_parquet(path: Path, tables: Iterable[Table]) -> None:
    from valuer.tables.formats.parquet import write_parquet

    write_parquet(path, tables)


def _write_workbook(path: Path, tables: Iterable[Table], summary: Summary | None) -> None:
    from xlsxwriter import Workbook  # Slow to import.
    from xlsxwriter.exceptions import FileCreateError

    settings = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd",
        "remove_timezone": True,
    }
    try:
        with Workbook(path, settings) as book:
            sheet, row = book.add_worksheet("predictions"), 0
            sheet.freeze_panes(1, 0)
            for table in tables:
                if row + len(table) >= SHEET_ROWS + (row > 0):
                    raise LimitError(f"A sheet holds {SHEET_ROWS:,} rows. Write .csv or .parquet.")
                _check_lengths(table)
                header = [] if row else [table.names]
                texts = {column for column, kind in enumerate(table.arrow_types) if kind is str}
                for cells in [*header, *zip(*table.columns, strict=True)]:
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell, as_text=not row or column in texts)
                    row += 1
            if summary:
                write_summary(book, summary())
    except FileCreateError as error:
        raise error.args[0] from None


def _check_lengths(table: Table) -> None:
    """Raise LimitError, naming the cell, if a sheet would cut some text short."""
    for column, cells in enumerate(table.columns):
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and len(cell) > SHEET_CELL_LENGTH:
                raise LimitError(
                    f"{table.where(row, column)} has {len(cell):,} characters, and a sheet's cell "
                    f"holds {SHEET_CELL_LENGTH:,}. Shorten it, or write .csv."
                )


def _write_cell(sheet: Any, row: int, column: int, cell: Cell, *, as_text: bool) -> None:
    """Unless `as_text`, digits become a number, where a sheet shows that just as it was typed."""
    text = text_of(cell)
    if isinstance(cell, date) and cell.year > 1900:  # A sheet has no earlier dates.
        sheet.write_datetime(row, column, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, cell)
    elif not as_text and len(text) <= 16 and _PLAIN_NUMBER.fullmatch(text):
        sheet.write_number(row, column, float(text))
    elif text:
        sheet.write_string(row, column, text)
