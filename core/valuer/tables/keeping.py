"""The test that `--keep COLUMN=A,B` puts to a cell."""

from collections.abc import Iterable, Sequence

from valuer.schemas.fields import category_key
from valuer.tables.cells import Cell, text_of


def other_rows(cells: Sequence[Cell], kept: Iterable[str]) -> list[int]:
    """The rows whose cell is none of the `kept` values, which are compared as categories are."""
    wanted, texts = set(map(category_key, kept)), list(map(text_of, cells))
    others = {text for text in set(texts) if category_key(text) not in wanted}
    return [row for row, text in enumerate(texts) if text in others]
