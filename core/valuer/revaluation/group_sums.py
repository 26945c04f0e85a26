"""Sums and medians by group, in memory that does not grow with the rows."""

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import quote
from valuer.errors import option_error
from valuer.revaluation.grouping import Membership
from valuer.schemas.display import BLANK
from valuer.schemas.fields import level_key

MAX_GROUPS = 10_000
EXACT_CHANGES = 200_000  # Of more, each is rounded and equal ones are counted together.
STEP, STEPS = 5e-4, 1 << 16  # That rounding, in logs; and how many steps there are either way.


class GroupSums:
    """`sums` has a row for each of `names`, and a column for each thing that is summed."""

    def __init__(self, by: str, columns: int) -> None:
        self.by, self.names, self.sums = by, list[str](), np.zeros((0, columns))
        self._slots = dict[str, int]()
        # Batches of groups, changes, and how often each pair occurs.
        self._changes: list[tuple[Ints, Floats, Floats]] = []
        self._changes.append((np.zeros(0, np.int64), np.zeros(0), np.zeros(0)))
        self._count, self._room = 0, EXACT_CHANGES

    def add(self, membership: Membership, amounts: Floats, changes: Floats) -> None:
        """Count in some rows. `amounts` has a row for each column of `sums`."""
        slots, known = self._slots_of(membership), ~np.isnan(changes)
        for column, of_rows in enumerate(amounts):
            self.sums[:, column] += np.bincount(slots, of_rows, len(self.names))
        self._add_changes(slots[known], changes[known], np.ones(known.sum()))

    def merge(self, other: "GroupSums") -> None:
        """Count in the rows of another."""
        slots = self._slots_of(Membership(other.names, np.arange(len(other.names))))
        self.sums[slots] += other.sums
        for groups, changes, counts in other._changes:
            self._add_changes(slots[groups], changes, counts)

    def median_changes(self) -> Floats:
        """Each group's, or NaN. Past EXACT_CHANGES rows it is right to within half a STEP."""
        if self._count > EXACT_CHANGES:
            self._round()
        groups, changes, counts = map(np.concatenate, zip(*self._changes, strict=True))
        order, sizes = np.lexsort((changes, groups)), np.bincount(groups, counts, len(self.names))
        reached, ordered = counts[order].cumsum(), np.r_[changes[order], np.nan]
        starts = sizes.cumsum() - sizes
        lower, upper = (reached.searchsorted(starts + n // 2, "right") for n in (sizes - 1, sizes))
        return np.where(sizes > 0, (ordered[lower] + ordered[upper]) / 2, np.nan)

    def _slots_of(self, membership: Membership) -> Ints:
        """Each row's place in `names`. Spellings of one code, as `North` and `NORTH`, share it."""
        slots = np.zeros(len(membership.names), np.int64)
        for used in np.flatnonzero(np.bincount(membership.slots)).tolist():
            name = membership.names[used].strip() or BLANK
            slots[used] = self._slots.setdefault(level_key(name), len(self.names))
            self.names += [name] * (len(self._slots) > len(self.names))
        if len(self.names) > MAX_GROUPS:
            message = (
                f"[[by]]: {quote(self.by)} has over {MAX_GROUPS:,} values. Choose a coarser one."
            )
            raise option_error("by", message)
        if added := len(self.names) - len(self.sums):
            self.sums = np.pad(self.sums, ((0, added), (0, 0)))
        return slots[membership.slots]

    def _add_changes(self, groups: Ints, changes: Floats, counts: Floats) -> None:
        self._changes += [(groups, changes, counts)] * bool(len(groups))
        self._count, self._room = self._count + int(counts.sum()), self._room - len(groups)
        if self._room < 0:
            self._round()

    def _round(self) -> None:
        groups, changes, counts = map(np.concatenate, zip(*self._changes, strict=True))
        steps = (np.log1p(changes.clip(-1 + 1e-12)) / STEP).round().clip(1 - STEPS, STEPS - 1)
        keys, slots = np.unique(
            (2 * groups + 1) * STEPS + steps.astype(np.int64), return_inverse=True
        )
        groups, steps = np.divmod(keys, 2 * STEPS)
        counts = np.bincount(slots, counts).astype(np.float64)
        self._changes = [(groups, np.expm1((steps - STEPS) * STEP), counts)]
        self._room = max(EXACT_CHANGES // 2, len(keys))
