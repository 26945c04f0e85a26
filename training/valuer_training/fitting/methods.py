"""Fits a dataset by its spec's method, and lets validation weigh its members and size its
errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from valuer.base.arrays import Floats
from valuer.base.text import quote
from valuer.errors import InputError
from valuer.inference.predictions import Predictions
from valuer.model.blanks import BlankErrors
from valuer.model.estimator import ForwardPass
from valuer.model.inputs import kind_slots
from valuer.model.market.identity import NO_KEY, PLACE
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Spec
from valuer_training.data.splits import Split
from valuer_training.features.design import MAX_TERMS, make_design
from valuer_training.features.feature_set import without_own_cell
from valuer_training.features.tuning import TUNED, Tuning
from valuer_training.fitting.blanks import fit_blank_errors
from valuer_training.fitting.calibration import (
    OutOfFoldErrors,
    calibrate,
    difficulty_features,
)
from valuer_training.fitting.ensemble import blend_details, blend_weights, configure_ensemble
from valuer_training.fitting.equity import fair_share, stretch_of, stretched
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.linear import fit_linear
from valuer_training.learners.parallel import in_parallel

SITE_CORRELATION = 0.1  # On validation rows, more steadied the blend no further.


@dataclass(frozen=True)
class Fold:
    """A fit, and the rows that it did not see. With coordinates, some of those come again in a
    second pass, denied the comparables of their own district."""

    fit: Fit
    test: Dataset
    passes: list[tuple[ForwardPass, Floats]]  # Each with its rows' target on the fitted scale.

    @cached_property
    def by_member(self) -> list[Floats]:
        """For each pass, a column of raw predictions per member."""
        members = self.fit.members.values()
        return [np.hstack([m.raw_predictions(f.features) for m in members]) for f, _ in self.passes]

    def forward(self, weights: Floats, share: float = 0.0, index: int = 0) -> ForwardPass:
        """One of the passes, with the members blended by these weights, and then stretched by this
        share."""
        blended = self.by_member[index] @ weights[:, None]
        forward = self.passes[index][0]._replace(raw_predictions=blended)
        return stretched(forward, stretch_of(self.fit, share)) if share else forward

    def errors(
        self, weights: Floats, share: float, blanks: BlankErrors
    ) -> Iterator[OutOfFoldErrors]:
        """The errors of each pass, as `forward` makes it."""
        difficulty = difficulty_features(self.fit)
        for index, (_, y) in enumerate(self.passes):
            forward = self.forward(weights, share, index)
            errors = np.abs(y - forward.raw_predictions[:, 0])
            kinds = kind_slots(forward.inputs.raw_features, self.test.schema.strata_position)
            added = blanks.variances(forward, kinds)
            yield OutOfFoldErrors(
                difficulty.of(forward), errors, kinds, added, block_holdout=index > 0
            )


@dataclass(frozen=True)
class Validated:
    """A fit on all rows, and the folds that settled its choices."""

    final: Fit
    folds: list[Fold]

    def predictions(self, index: int, *, corrected: bool = True) -> Predictions:
        """For one fold's unseen rows, with only the choices that the other folds would make.

        Unless `corrected`, they lack any stretch for vertical equity.
        """
        fold, others = self.folds[index], self.folds[:index] + self.folds[index + 1 :]
        if not self.final.intervals:
            return fold.fit.predictions(fold.passes[0][0])
        equity = corrected and self.final.stretch is not None
        fit = _with_choices(fold.fit, others, self.final.intervals.blanks, equity=equity)
        # The fold may reach further past its last sale than the others do past theirs.
        assert fit.intervals
        fit = replace(fit, intervals=replace(fit.intervals, yearly_drift=0.0))
        return fit.predictions(fold.forward(fit.weights, fit.stretch.share if fit.stretch else 0.0))


def check_enough_rows(data: Dataset, spec: Spec) -> None:
    """Raise InputError if the rows are too few, or of no use, for a fit of this spec."""
    if len(set(data.groups.tolist())) < 3:
        raise InputError(
            "Training needs three different rows or properties. Add rows, or check [[id]]."
        )
    if spec.vertical_equity and not data.schema.target.is_price:
        raise InputError(
            f"[[vertical_equity]] needs prices, and {quote(spec.target)} is not always above zero."
        )
    if spec.method != "auto" and not spec.comparables:
        terms = len(make_design(data.sample(10 * MAX_TERMS, spec.seed), spec).terms) + 1
        if terms > len(data):
            raise InputError(
                f"The fit has {terms:,} terms, its intercept included, but only {len(data):,} "
                "rows. Add rows, or use fewer [[features]] or a lower [[degree]]."
            )


def fit_model(
    data: Dataset, spec: Spec, splits: Sequence[Split], tuning: Tuning = TUNED
) -> Validated:
    """Fit all rows and each split side by side. A regression comes with its intervals."""
    ensemble = configure_ensemble(data, spec, tuning) if spec.method == "auto" else None

    def fitter(rows: Dataset, *, quick: bool) -> Fit:
        return ensemble.fit(rows, quick=quick) if ensemble else fit_linear(rows, spec)

    def whole() -> tuple[Fit, BlankErrors | None]:
        fit = fitter(data, quick=False)
        return fit, None if data.schema.target.is_class else fit_blank_errors(fit.estimator, data)

    def fold(split: Split) -> Fold:
        return _fold(fitter(data.take(split.train), quick=True), data.take(split.test))

    (final, blanks), *folds = in_parallel(whole, *(partial(fold, s) for s in splits))
    if blanks is None:
        return Validated(final, folds)
    final = _with_choices(final, folds, blanks, equity=spec.vertical_equity)
    if not final.details:
        final = replace(final, details=blend_details(final))
    return Validated(final, folds)


def _fold(fit: Fit, test: Dataset) -> Fold:
    estimator = fit.estimator
    passes = [(estimator.run(test.inputs), estimator.transform.forward(test.target))]
    if estimator.features.market.search and estimator.features.market.spatial_index:
        some = test.take(np.arange(0, len(test), 5))
        features = without_own_cell(estimator.features, some.inputs)
        forward = ForwardPass(some.inputs, features, np.zeros((2, len(some))), np.zeros(0))
        passes.append((forward, estimator.transform.forward(some.target)))
    return Fold(fit, test, passes)


def _member_errors(fold: Fold, weights: Floats) -> Floats:
    """Each member's errors, less the fold's mean one, which is the market's surprise.

    Sales at one site err together, so they count for less: a new block of flats must not choose.
    """
    sales, errors = fold.test.sales, fold.by_member[0] - fold.passes[0][1][:, None]
    sites = sales.keys[:, PLACE]
    if sales.streets.size:
        sites = np.where(
            sites == NO_KEY, np.nan_to_num(sales.streets[:, -1]).astype(np.int64), sites
        )
    _, site, counts = np.unique(sites, return_inverse=True, return_counts=True)
    shares = 1 / (1 + SITE_CORRELATION * (counts[site] - 1) * (sites != NO_KEY))
    surprise = np.average(errors @ weights, weights=shares)
    return np.asarray((errors - surprise) * np.sqrt(shares)[:, None])


def _with_choices(fit: Fit, folds: Sequence[Fold], blanks: BlankErrors, *, equity: bool) -> Fit:
    """The fit with the members' weights, any stretch for vertical `equity`, and the intervals that
    these folds support."""
    centred = np.vstack([_member_errors(fold, fit.weights) for fold in folds])
    weights = blend_weights(centred, fit.weights) if len(fit.weights) > 1 else fit.weights
    refit = fit.refit
    fit = replace(fit, weights=weights, refit=lambda data: replace(refit(data), weights=weights))
    share = (
        fair_share([(f.fit, f.forward(weights), f.test.target) for f in folds]) if equity else 0.0
    )
    fit = replace(fit, stretch=stretch_of(fit, share)) if equity else fit
    unseen = [of_pass for fold in folds for of_pass in fold.errors(weights, share, blanks)]
    return replace(fit, intervals=calibrate(fit, unseen, blanks))
