"""Leaves out each feature block, choice of intake and learner in turn, and prints what changes.

A part is judged by the error on validation rows, which training holds out of its own table. The
error on the test rows only reports. Name parts as arguments to measure only those.
"""

import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from benchmarks.comparison import MARKETS, rmse, rmse_log
from benchmarks.figures import DATA
from benchmarks.later_sales import CASES
from benchmarks.small_tables import samples
from valuer.base.arrays import Floats
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.builtin import builtin_request
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Learner, Spec
from valuer_training.data.splits import validation_splits
from valuer_training.features.feature_set import FITTED_BLOCKS
from valuer_training.features.tuning import Tuning
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.methods import Validated, fit_model
from valuer_training.fitting.strata import with_chosen_strata
from valuer_training.intake.labelled import read_test_rows
from valuer_training.intake.prepare import prepare
from valuer_training.learners.parallel import single_threaded

OTHER_SEED = "another seed"  # Leaves nothing out, and so shows how large chance is.
# `quick_resale` moves no estimate, so benchmarks/properties.py shows what it earns.
ESTIMATING = [name for name in FITTED_BLOCKS if name != "quick_resale"]
BLOCKS = ("hedonic", "trend", *ESTIMATING, "neighbour_refit", "block_holdout")
CHOICES = (
    "strata",
    "street",
    "increasing",
)  # Made before the fit, and so undone in the schema.
PARTS = (*BLOCKS, *CHOICES, *(f"{name} learner" for name in get_args(Learner)), OTHER_SEED)
GROUPS = ("Later sales", "Small tables", "California")
CALIFORNIA_SEEDS = (42, 43, 44)  # It is one table, so its figures are a mean over seeds.
LEAST_GAIN = 0.003
TIMED_ROWS = 1_000
READING = ReadOptions(decimal=".")


class Case(NamedTuple):
    group: str
    title: str
    spec: Spec
    fitted: pd.DataFrame
    tested: pd.DataFrame


class Ratios(NamedTuple):
    """A model without one part, over the whole model. Times are the processor's."""

    validation_error: float
    test_error: float
    fitting_seconds: float
    row_seconds: float


def cases() -> Iterator[Case]:
    """The ten cases of later sales, the small tables, and California with the spec of `price`."""
    later, small, california = GROUPS
    for name, origins in CASES.items():
        for origin in origins:
            spec = Spec(target=MARKETS[name].target)
            yield Case(later, f"{name}, {origin}", spec, *MARKETS[name].around(origin))
    for title, market, fitted, tested in samples():
        yield Case(small, title, Spec(target=market.target), fitted, tested)
    fitted, tested = (pd.read_csv(DATA / f"california_housing_{p}.csv") for p in ("train", "test"))
    for seed in CALIFORNIA_SEEDS:
        spec = builtin_request("price").spec.changed(ignore=(), seed=seed)
        yield Case(california, f"California, seed {seed}", spec, fitted, tested)


def timed_fit(data: Dataset, spec: Spec, part: str | None = None) -> tuple[Validated, float]:
    """A training without this part, on the same splits whatever it is, and its seconds."""
    splits, started = validation_splits(data, spec.seed).splits, time.process_time()
    reseeded = spec.changed(seed=spec.seed + 100 * (part == OTHER_SEED))
    free = tuple(field.model_copy(update={"direction": 0}) for field in data.schema.fields)
    undone: dict[str, dict[str, object]] = {
        "strata": {"strata": None},
        "street": {"located_by_street": False},
    }
    undone["increasing"] = {"fields": free}
    data = replace(data, schema=data.schema.model_copy(update=undone.get(part or "", {})))
    with single_threaded():
        validated = fit_model(data, reseeded, splits, Tuning(frozenset([part or ""])))
    return validated, time.process_time() - started


def errors(validated: Validated, test: Dataset, spec: Spec) -> Floats:
    """The RMSE over all validation splits, and on the test rows. In logs, but for California."""
    error = rmse if spec.scale == "plain" else rmse_log
    held_out = [validated.predictions(fold)[0] for fold in range(len(validated.folds))]
    prices = np.concatenate([fold.test.target for fold in validated.folds])
    on_test = error(validated.final.predict(test)[0], test.target)
    return np.array([error(np.concatenate(held_out), prices), on_test])


def row_time_ratio(one: Fit, other: Fit, rows: Dataset) -> float:
    """The median ratio of the two fits' times for the same rows, in alternating runs."""
    timers = [
        timeit.Timer(partial(fit.predict, rows), timer=time.process_time) for fit in (one, other)
    ]
    return float(np.median([timers[0].timeit(1) / timers[1].timeit(1) for _ in range(7)]))


def parts_of(fit: Fit) -> set[str]:
    """Those of PARTS that a fit has."""
    parts = {*fit.estimator.features.spans, *(f"{name} learner" for name in fit.members)}
    parts |= {"trend"} if fit.data.schema.date else set()
    parts |= {"block_holdout"} if fit.data.schema.coordinates else set()
    schema = fit.data.schema
    made = schema.strata, schema.located_by_street, any(f.direction for f in schema.fields)
    return parts | {*compress(CHOICES, made), "neighbour_refit", OTHER_SEED}


def ablate(case: Case, parts: Sequence[str]) -> Iterator[tuple[str, Ratios]]:
    """The ratios for each of these parts that the case's model has."""
    prepared = with_chosen_strata(prepare(frame_table(case.fitted), case.spec, READING))
    data, spec = prepared.data, prepared.spec
    test, _ = read_test_rows(frame_table(case.tested), data, spec, READING, [])
    timed_fit(data.sample(300, 0), spec)  # Loads the kernels.
    whole, seconds = timed_fit(data, spec)
    for part in (part for part in parts if part in parts_of(whole.final)):
        without, its_seconds = timed_fit(data, spec, part)
        by_row = row_time_ratio(without.final, whole.final, test.sample(TIMED_ROWS, 0))
        validation, tested = errors(without, test, spec) / errors(whole, test, spec)
        yield part, Ratios(validation, tested, its_seconds / seconds, by_row)


def print_table(ratios: dict[tuple[str, str], list[Ratios]], parts: Sequence[str]) -> None:
    """In Markdown. A figure is a geometric mean over the cases whose model has the part."""
    print(f"| Left out | {' | '.join(GROUPS)} | Fitting time | Time a row | Earns its place |")
    print(f"|{' --- |' * (len(GROUPS) + 4)}")
    for part in parts:
        measured = [ratios[group, part] for group in GROUPS]
        changes = [np.exp(np.log(each).mean(axis=0)) - 1 if each else None for each in measured]
        if not (present := [change for change in changes if change is not None]):
            continue
        cells = ["–" if c is None else f"{c[0]:+.1%} ({c[1]:+.1%})" for c in changes]
        earns = "yes" if max(change[0] for change in present) >= LEAST_GAIN else "NO"
        cells += [f"{present[0][2]:+.0%}", f"{present[0][3]:+.0%}", earns * (part != OTHER_SEED)]
        print(f"| {part} | {' | '.join(cells)} |")


def main(parts: Sequence[str]) -> None:
    """Print each case's figures to standard error as they come, and then the table."""
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)!r}, only: {', '.join(PARTS)}.")
    ratios = defaultdict[tuple[str, str], list[Ratios]](list)
    for case in cases():
        for part, measured in ablate(case, parts):
            ratios[case.group, part].append(measured)
            print(case.title, part, *np.round(measured, 4), sep="\t", file=sys.stderr)
    print_table(ratios, parts)


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)
