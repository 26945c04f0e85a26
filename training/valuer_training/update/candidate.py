"""Makes the next version by a refresh or a refit, and compares it with the active one."""

import re
from collections.abc import Callable
from functools import partial
from html import escape
from typing import NamedTuple

from valuer.base.arrays import Ints
from valuer.errors import StoreError
from valuer.evaluation.comparison import Comparison, compare
from valuer.evaluation.segments import Outcomes
from valuer.inference.predictor import Predictor
from valuer.schemas.manifest import Mode
from valuer.store.versions import Store
from valuer_training.data.events import Listener, Step
from valuer_training.data.spec import Spec
from valuer_training.learners.parallel import single_threaded
from valuer_training.update import refresh
from valuer_training.update.merge import Merged
from valuer_training.update.outcomes import CLEAR_ERRORS, outcomes_by_active, tested_rows

_BANNER = re.compile(r'(?<=</h1>)(<p id="refreshed">.*?</p>)?')


class Candidate(NamedTuple):
    """A version before it is stored."""

    predictor: Predictor
    mode: Mode
    why_refit: str | None
    comparison: Comparison | None
    add_report: Callable[[int], None]  # Takes the number of the stored version.


def make_candidate(
    store: Store,
    active: Predictor,
    spec: Spec,
    merged: Merged,
    why: str | None,
    emit: Listener,
    *,
    compares: bool,
) -> Candidate:
    """A refresh, unless there is a reason `why` to refit. Suspect sales cannot compare versions."""
    tested = tested_rows(merged.sales, merged.added if compares else merged.added[:0])

    def compared(on_unseen_sales: Callable[[Ints], Outcomes]) -> Comparison | None:
        if not len(tested):
            return None
        emit(Step(f"comparing with version {active.version}"))
        before = outcomes_by_active(active, merged.schema, merged.sales, tested)
        return compare(before, on_unseen_sales(tested), errors=CLEAR_ERRORS)

    if not why:
        with single_threaded():
            comparison = compared(partial(refresh.on_unseen_sales, active, merged))
            if not (comparison and comparison.verdict == "worse"):
                emit(Step("refreshing"))
                report = partial(_copy_report, store, active, emit)
                return Candidate(
                    refresh.refreshed(active, merged), "refresh", None, comparison, report
                )
        why = f"a refresh tests clearly worse, on {comparison.rows:,} of the new sales"

    from valuer_training.pipeline import add_report  # The learners are slow to import.
    from valuer_training.update import refit

    emit(Step(f"fitting everything again, since {why}"))
    trained = refit.refitted(active, spec, merged, emit)
    comparison = compared(partial(refit.on_unseen_sales, trained, merged))
    return Candidate(
        trained.predictor,
        "refit",
        why,
        comparison,
        lambda version: add_report(store, version, trained, emit),
    )


def _copy_report(store: Store, active: Predictor, emit: Listener, version: int) -> None:
    """Give a refreshed version the report of its learners' fit, which is drawn if there is none."""
    name, manifest = active.name, store.manifest(active.name, version)
    try:
        page = store.report(name, active.version).decode()
    except StoreError:
        from valuer_training.pipeline import redraw_report

        redraw_report(store, name, version, emit)
        return
    text = (
        f"Version {version} was refreshed on {manifest.trained_at[:10]}, and has "
        f"{manifest.rows:,} sales. This report is of the fit whose learners it keeps."
    )
    store.add_report(name, version, _BANNER.sub(f'<p id="refreshed">{escape(text)}</p>', page, 1))
