"""What a page is made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass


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
    rows: Sequence[Sequence[str]]
    caption: str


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
