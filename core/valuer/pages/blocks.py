"""What a page is made of. All text is plain: the template escapes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

PRINTED_CHARACTERS = 125  # So many fit across an A4 page, in the size of a table's text.
CELL_PADDING, FIRST_COLUMN = 2, 16  # In characters. The first column wraps, as words do.


class Figure(NamedTuple):
    """A table's cell that a page shows as `text`, and a sheet holds as a number."""

    text: str
    value: float
    sheet_format: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    opening: str
    items: Sequence[str]


@dataclass(frozen=True)
class TableBlock:
    """A table whose first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Figure]]
    caption: str
    worded: Sequence[int] = ()  # The positions of other columns of words, which may wrap.

    def parts(self) -> Iterator["TableBlock"]:
        """The table in parts that are narrow enough to print. Each has the first column."""
        spans, width = [[0]], FIRST_COLUMN
        for column in range(1, len(self.header)):
            if (width := width + self._width(column)) > PRINTED_CHARACTERS and len(spans[-1]) > 1:
                spans.append([0])
                width = FIRST_COLUMN + self._width(column)
            spans[-1].append(column)
        for span in spans:
            yield replace(
                self,
                header=[self.header[column] for column in span],
                rows=[[row[column] for column in span if column < len(row)] for row in self.rows],
                worded=[slot for slot, column in enumerate(span) if column in self.worded],
            )

    def _width(self, column: int) -> int:
        """The fewest characters that a column takes. A short row ends in a remark, which wraps."""
        cells = [str(row[column]) for row in self.rows if len(row) == len(self.header)]
        words = " ".join(cells).split() if column in self.worded else cells
        return CELL_PADDING + max(map(len, [*self.header[column].split(), *words]), default=0)


@dataclass(frozen=True)
class FigureBlock:
    title: str
    svg: bytes
    caption: str
    wide: bool


@dataclass(frozen=True)
class Check:
    title: str
    holds: bool | None
    evidence: str
    rule: str
    advice: str
    pictures: Sequence[FigureBlock]


Block = Text | Bullets | TableBlock | FigureBlock | Check


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    closed: bool = False  # An appendix, which opens on a click.
