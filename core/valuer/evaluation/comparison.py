"""Whether one model is clearly better or worse than another, on the same rows."""

import math
from dataclasses import dataclass
from typing import Literal

from valuer.evaluation.metrics import row_losses
from valuer.evaluation.segments import Outcomes
from valuer.schemas.manifest import Metrics

CLEAR_SHARE, CLEAR_ERRORS = 0.02, 2.0  # A clear change is this share, and so many standard errors.


@dataclass(frozen=True)
class Comparison:
    """Two models' scores on the same rows. `verdict` says whether the second clearly differs."""

    rows: int
    first: Metrics
    second: Metrics
    verdict: Literal["better", "about the same", "worse"]


def compare(first: Outcomes, second: Outcomes, *, errors: float = CLEAR_ERRORS) -> Comparison:
    """A paired test of each row's loss, in which a clear change is so many standard `errors`."""
    before, after = (row_losses(each.y_true, each.predictions) for each in (first, second))
    change, error = (after - before).mean(), (after - before).std() / math.sqrt(len(before))
    clear = abs(change) > max(CLEAR_SHARE * before.mean(), errors * error)
    verdict = ("worse" if change > 0 else "better") if clear else "about the same"
    return Comparison(len(before), first.metrics(), second.metrics(), verdict)  # type: ignore[arg-type]
