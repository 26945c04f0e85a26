"""Writes a page's sentences and tables as one sheet of a workbook."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

from valuer.pages.blocks import Figure, Section, TableBlock, Text

FIRST_WIDTH, WIDTH, COLUMNS = 46, 19, 24  # In characters, and how many columns are widened.


def write_summary(book: Any, sections: Sequence[Section]) -> None:
    """Add the sheet `summary` to an XlsxWriter workbook. Figures are numbers; text stays text."""
    sheet, rows = book.add_worksheet("summary"), count()
    sheet.set_column(0, 0, FIRST_WIDTH)
    sheet.set_column(1, COLUMNS, WIDTH)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)

    @cache
    def style(**settings: Any) -> Any:
        return book.add_format(settings)

    def write(cells: Sequence[str | Figure], worded: Sequence[int] = (), **settings: Any) -> None:
        row = next(rows)
        for column, cell in enumerate(cells):
            if isinstance(cell, Figure):
                sheet.write_number(row, column, cell.value, style(num_format=cell.sheet_format))
            else:
                side = "right" if column and column not in worded else "left"
                sheet.write_string(row, column, cell, style(align=side, **settings))

    for section in sections:
        write([section.title], bold=True, font_size=14)
        for block in section.blocks:
            if isinstance(block, Text):
                write([block.text])
            elif isinstance(block, TableBlock):
                write([block.title], bold=True)
                write(block.header, block.worded, bold=True, bottom=1)
                for cells in block.rows:
                    write(cells, block.worded)
                write([block.caption] * bool(block.caption), italic=True)
                write([])
        write([])
