"""A summary's numbers, as a page shows them and as a sheet holds them."""

from valuer.base.text import format_number
from valuer.pages.blocks import Figure

NOTHING = "–"
Shown = Figure | str


def count(number: float) -> Figure:
    """A number of rows."""
    return Figure(f"{number:,.0f}", number, "#,##0")


def amount(number: float | None) -> Shown:
    """A sum of money, or of whatever the model estimates."""
    if number is None or number != number:
        return NOTHING
    return count(number) if abs(number) >= 100 else Figure(format_number(number), number, "General")


def share(part: float | None, whole: float = 1.0) -> Shown:
    """One number over another, as a percentage."""
    if part is None or not whole or part / whole != part / whole:
        return NOTHING
    return Figure(f"{part / whole:,.1%}", part / whole, "0.0%")


def change(number: float | None) -> Shown:
    """A rise or a fall, as a percentage with its sign."""
    if number is None or number != number:
        return NOTHING
    return Figure(f"{number:+z,.1%}", number, "+0.0%;-0.0%")
