"""Guards the step from a fitting library's estimators to the arrays that serve."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.errors import ValuerError

TOLERANCE = 1e-9
CHECKED_ROWS = 500


def check_export(what: str, ours: Floats, theirs: Floats, largest_part: float = 0) -> None:
    """Refuse arrays that answer otherwise than the estimator they were taken from.

    Where large parts cancel, as in a polynomial, rounding is relative to the `largest_part`.
    """
    gap = np.abs(ours - theirs).max()
    if not gap <= TOLERANCE * max(np.abs(theirs).max(), largest_part / 1e3, 1e-3):
        raise ValuerError(
            f"The exported {what} differ from the fitting library's own by {gap:.3g}, so nothing "
            "was stored. Look for absurdly large values, or try the libraries' pinned versions."
        )


def checked_rows(matrix: Floats) -> slice:
    """An even sample of rows on which to compare."""
    return slice(None, None, len(matrix) // CHECKED_ROWS + 1)
