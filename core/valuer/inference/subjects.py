"""The known properties that a batch's rows are of, and what an answer says of them."""

from typing import Any, NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.base.text import format_number, iso_date, join_truncated, quote
from valuer.inference.warnings import WarningDict, warning
from valuer.model.market.register import Records
from valuer.schemas.fields import UNKNOWN_LEVEL, Schema
from valuer.schemas.outputs import WarningCode
from valuer.schemas.results import Grade

MATCHED_BY = "id", "address", "place"
BY_ID, BY_ADDRESS, BY_PLACE = range(3)
MAX_CHANGE = 0.1  # The caller's fields may move the value by so much without a warning.


class Subjects(NamedTuple):
    """Each array has an element, or a row, for each of the batch's rows of a known property."""

    rows: Ints  # In the batch.
    entries: Ints  # In the register.
    matched_by: Ints  # Positions in MATCHED_BY.
    recorded: Floats  # The record's fields at the valuation date, as `Records.at` gives them.
    record_days: Floats
    from_record: Bools  # By field.
    differs: Bools  # By field.
    used: Bools  # False where the caller's fields describe another property.

    def take(self, kept: Bools) -> "Subjects":
        """Those that are `kept`."""
        return Subjects(*(array[kept] for array in self))  # type: ignore[arg-type]

    def among(self, rows: Ints) -> "Subjects":
        """Those of some of the batch's rows, which are in order, numbered as in that part."""
        part = self.take(np.isin(self.rows, rows))
        return part._replace(rows=rows.searchsorted(part.rows))

    def matched_by_row(self, count: int) -> list[str | None]:
        """How each of the batch's `count` rows was matched, if it was."""
        texts = np.full(count, None)
        texts[self.rows] = np.array(MATCHED_BY, object)[self.matched_by]
        return list(texts)

    def described(
        self, records: Records, values: Floats, as_recorded: Floats | None
    ) -> list[dict[str, Any]]:
        """Each subject as JSON has it. `values` are the fields of the batch."""
        estimates = [None] * len(self.rows) if as_recorded is None else as_recorded.tolist()
        parts = (
            part.tolist() for part in (self.entries, self.matched_by, self.record_days, self.used)
        )
        described = [
            {
                **records.label(entry),
                "matched_by": MATCHED_BY[by],
                "record_date": None if day != day else iso_date(day),
                "from_record": [],
                "differs": [],
                "value_as_recorded": estimate if estimate == estimate else None,
                "fields": {},
                "used": used,
            }
            for entry, by, day, used, estimate in zip(*parts, estimates, strict=True)
        ]
        for slot, position in np.argwhere(self.from_record | self.differs).tolist():
            field, subject = records.schema.fields[position], described[slot]
            recorded = records.roll.decode(field, float(self.recorded[slot, position]))
            if self.from_record[slot, position]:
                subject["from_record"].append(field.name)
                subject["fields"][field.name] = recorded
            else:
                given = field.decode(float(values[self.rows[slot], position]))
                subject["differs"].append(
                    {"field": field.name, "given": given, "recorded": recorded}
                )
        return described

    def contradictions(
        self, schema: Schema, estimates: Floats, as_recorded: Floats | None
    ) -> dict[int, tuple[WarningDict, Grade]]:
        """By row of the batch, its `differs_from_record` warning and the best grade it may have."""
        moved = np.zeros(len(self.rows), np.bool_)
        if as_recorded is not None:
            moved = np.abs(estimates[self.rows] - as_recorded) > MAX_CHANGE * np.abs(as_recorded)
        drawn: dict[int, tuple[WarningDict, Grade]] = {}
        for slot in np.flatnonzero(moved | ~self.used).tolist():
            differing = (schema.fields[position] for position in self.differs[slot].nonzero()[0])
            names = [field.name for field in sorted(differing, key=lambda f: -f.importance)]
            listed, row = join_truncated(map(quote, names), 5), int(self.rows[slot])
            if self.used[slot]:
                assert as_recorded is not None
                message = (
                    f"The record differs in {listed}. As recorded, the value is "
                    f"{format_number(as_recorded[slot])}. Check which is right."
                )
            else:
                message = (
                    f"The fields describe another property than the one that was named, whose "
                    f"record differs in {listed}. Neither it nor its sales were used. Check both."
                )
            worded = warning(WarningCode.DIFFERS_FROM_RECORD, names[0], message)
            drawn[row] = worded, "medium" if self.used[slot] else "low"
        return drawn


def as_inputs(schema: Schema, recorded: Floats) -> Floats:
    """Records as a model reads them: each level that no sale had is UNKNOWN_LEVEL."""
    least = [UNKNOWN_LEVEL if field.levels else -np.inf for field in schema.fields]
    return np.maximum(recorded, least)
