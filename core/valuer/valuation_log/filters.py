"""Which of the log's valuations, or sales, are meant."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from valuer.schemas.reviews import UNREVIEWED
from valuer.valuation_log.db import REVIEWS, VALUATIONS
from valuer.valuation_log.entries import first_id_at, property_key, time_of

ANY_WARNING, NO_WARNING = "any", "none"


@dataclass(frozen=True)
class LogFilter:
    """What is left empty selects all. `start` is included and `end` is not.

    `decision` is that of the latest review, or UNREVIEWED. `warning` is a code, ANY_WARNING or
    NO_WARNING. `latest` leaves out a draft: an unreviewed valuation whose caller has since valued
    the same property, under the same reference if it had one.
    """

    model: str | None = None
    property: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    reference: str | None = None
    caller: str | None = None
    decision: str | None = None
    grade: str | None = None
    warning: str | None = None
    latest: bool = False

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """The filter as conditions on the table of valuations."""
        columns = VALUATIONS.c
        # Joining nothing to a name keeps the database from choosing that column's larger index.
        model, caller = (
            column + "" if self.property or self.reference else column
            for column in (columns.model, columns.caller)
        )
        return [
            *([model == self.model] if self.model else []),
            *([columns.property == (property_key(self.property) or "")] if self.property else []),
            *([columns.id >= first_id_at(self.start)] if self.start else []),
            *([columns.id < first_id_at(self.end)] if self.end else []),
            *([_has_reference(self.reference)] if self.reference else []),
            *([caller == self.caller] if self.caller else []),
            *([_has_decision(self.decision)] if self.decision else []),
            *([columns.grade == self.grade] if self.grade else []),
            *([_has_warning(self.warning)] if self.warning else []),
            *([~(_is_repeated() & _has_decision(UNREVIEWED))] if self.latest else []),
        ]

    def of_sales(self, table: sa.Table) -> list[sa.ColumnElement[bool]]:
        """The model, the property and the end as conditions on a table of sales, by when they were
        received."""
        columns = table.c
        return [
            *([columns.model == self.model] if self.model else []),
            *([columns.property == (property_key(self.property) or "")] if self.property else []),
            *([columns.received < time_of(first_id_at(self.end))] if self.end else []),
        ]


def _has_reference(text: str) -> sa.ColumnElement[bool]:
    """Letter case and outer spaces do not count. The expression is that of the index."""
    column = VALUATIONS.c.reference
    stored, wanted = (sa.func.lower(sa.func.trim(each)) for each in (column, text))
    return column.is_not(None) & (stored == wanted)


def _has_decision(decision: str) -> sa.ColumnElement[bool]:
    reviews = sa.select(REVIEWS.c.decision).where(REVIEWS.c.valuation_id == VALUATIONS.c.id)
    if decision == UNREVIEWED:
        return ~reviews.exists()
    latest = reviews.order_by(REVIEWS.c.number.desc()).limit(1).scalar_subquery()
    # Few valuations are reviewed, so the search starts from the reviews.
    reviewed = sa.select(REVIEWS.c.valuation_id).where(REVIEWS.c.decision == decision)
    return VALUATIONS.c.id.in_(reviewed) & (latest == decision)


def _is_repeated() -> sa.ColumnElement[bool]:
    own, later = VALUATIONS.c, VALUATIONS.alias("later").c
    return sa.exists().where(
        later.property == own.property,
        later.id > own.id,
        own.reference.is_(None) | (later.reference == own.reference),
        later.model + "" == own.model,
        sa.func.coalesce(later.caller, "") == sa.func.coalesce(own.caller, ""),
    )


def _has_warning(code: str) -> sa.ColumnElement[bool]:
    codes = VALUATIONS.c.warnings
    if code in (ANY_WARNING, NO_WARNING):
        return codes.is_not(None) if code == ANY_WARNING else codes.is_(None)
    return (" " + codes + " ").contains(f" {code} ", autoescape=True)
