"""The `auto` regression: its scale, its trees' sizes and its blend, chosen by cross-validation."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.optimize import nnls

from valuer.arrays import Floats, Ints
from valuer.errors import InputError
from valuer.model.atlas import Barrier
from valuer.model.estimator import Estimator, Trace
from valuer.model.intervals import Gauge
from valuer.model.scale import Scale, ScaleName
from valuer_training.dataset import Dataset
from valuer_training.evaluation.splits import Split, random_folds
from valuer_training.fitting.atlas import districts
from valuer_training.fitting.boosting import Growth, first_trees
from valuer_training.fitting.calibration import make_gauge, misses
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.hedonic import tamed
from valuer_training.fitting.learners import MOST_SURFACE_ROWS, blend, candidates, growth_of, learn
from valuer_training.fitting.market import STRANGER_SHARE, dated_quantities, fit_curves, fit_market
from valuer_training.fitting.parallel import each
from valuer_training.spec import Learner, Spec

FOLDS = 4
# From so many rows on, half the folds suffice. With dates they only choose, and later sales size
# the intervals, so fewer rows will do.
HALF_FOLD_ROWS, HALF_FOLD_DATED_ROWS = 40_000, 8_000
SCALE_ROWS = 4_000  # The sample on which the scale is chosen.
LOG_PREFERENCE = 0.97  # Errors in prices are relative, so another scale must win by this much.
STAGES = (0.25, 0.5, 1.0)  # The shares of its trees at which a forest may be cut off.
EVEN_PRIOR = 4.0  # Rows' worth of belief in an even blend.
LEAST_SHARE = 0.06  # A learner with less is not worth its time in every answer.


@dataclass(frozen=True)
class Ingredient:
    learner: Learner
    growth: Growth
    share: float = 1.0


@dataclass(frozen=True)
class Recipe:
    scale: Scale
    ingredients: tuple[Ingredient, ...]
    seed: int

    def fit(self, data: Dataset) -> Fit:
        market = fit_market(data, self.scale.scores(data.amounts), self.seed)
        parts = each(
            lambda i: (i.share, learn(i.learner, market, i.growth, self.seed)), self.ingredients
        )
        refit = self.for_trials(len(data)).fit
        return Fit(replace(blend(parts), scale=self.scale), data, market.matrix, refit)

    def for_trials(self, rows: int) -> "Recipe":
        """On a large table, half the trees at twice the rate err hardly more, in half the time."""
        if rows <= MOST_SURFACE_ROWS:
            return self
        hasty = (replace(i, growth=i.growth.hastened()) for i in self.ingredients)
        return replace(self, ingredients=tuple(hasty))


@dataclass(frozen=True)
class _Trial:
    """Rows that a fold did not see, and each learner's scores for them at each of the STAGES."""

    gauge: Gauge
    trace: Trace  # With scores of three dimensions.
    truth: Floats
    strangers: bool


def fit_auto(data: Dataset, spec: Spec) -> Fit:
    learners = spec.learners or candidates(len(data))
    if len(data) > MOST_SURFACE_ROWS and any(learner.endswith("surface") for learner in learners):
        raise InputError(
            f"A surface is fitted on at most {MOST_SURFACE_ROWS:,} rows. Change learners."
        )
    ingredients = tuple(Ingredient(learner, growth_of(learner, len(data))) for learner in learners)
    tried = Recipe(_choose_scale(data, spec), ingredients, spec.seed)
    folds = random_folds(data, FOLDS, spec.seed)
    if len(data) >= (HALF_FOLD_DATED_ROWS if data.schema.date else HALF_FOLD_ROWS):
        folds = folds[: FOLDS // 2]
    trials = [*chain(*each(lambda split: _try(tried.for_trials(len(data)), data, split), folds))]
    recipe, weights = _best_blend(tried, [trial for trial in trials if not trial.strangers])
    random = [
        misses(
            trial.gauge,
            trial.trace._replace(scores=np.tensordot(trial.trace.scores, weights)[:, None]),
            trial.truth,
            strangers=trial.strangers,
        )
        for trial in trials
    ]
    return replace(recipe.fit(data), details=_details(recipe)).calibrated(random)


def _best_blend(tried: Recipe, trials: list[_Trial]) -> tuple[Recipe, Floats]:
    """The recipe to fit, and the weight that it gives each learner at each stage."""
    scores = np.concatenate([trial.trace.scores for trial in trials])
    truth = tamed(np.concatenate([trial.truth for trial in trials]), scores.mean(axis=(1, 2)))
    stages = ((scores - truth[:, None, None]) ** 2).mean(axis=0).argmin(axis=1)
    shares = _shares(scores[:, np.arange(len(stages)), stages], truth)
    ingredients = tuple(
        Ingredient(i.learner, replace(i.growth, trees=round(i.growth.trees * STAGES[stage])), share)
        for i, stage, share in zip(tried.ingredients, stages, shares.tolist(), strict=True)
        if share
    )
    return replace(tried, ingredients=ingredients), shares[:, None] * np.eye(len(STAGES))[stages]


def _choose_scale(data: Dataset, spec: Spec) -> Scale:
    """The scale on which the hedonic curves have the least leave-one-out error in log terms."""
    least, cap = float(data.amounts.min()), data.schema.target.cap or np.inf
    if least <= 0 and (spec.scale == "log" or (least < 0 and spec.scale == "sqrt")):
        raise InputError(
            f"The scale {spec.scale} cannot take a target of {least:g}. See --min-target."
        )
    floor = least / 10 if least >= 0 else -np.inf
    if spec.scale or least <= 0:
        return Scale(spec.scale or "plain", floor, cap)
    sample = data.sample(SCALE_ROWS, spec.seed)

    def error(name: ScaleName) -> float:
        scale = Scale(name, floor, cap)
        estimates = fit_curves(sample, scale.scores(sample.amounts))[1].estimates
        logs = np.log(scale.answers(estimates.sum(axis=1, keepdims=True))[:, 0])
        spread = float(np.sqrt(np.mean((tamed(np.log(sample.amounts), logs) - logs) ** 2)))
        return spread * LOG_PREFERENCE if name == "log" else spread

    names: list[ScaleName] = ["log", "sqrt", "plain"]
    return Scale(names[int(np.argmin(each(error, names)))], floor, cap)


def _try(recipe: Recipe, data: Dataset, split: Split) -> list[_Trial]:
    """The fold's unseen rows; then, with coordinates, some of them again as strangers."""
    fitted = data.take(split.fitted)
    scores = recipe.scale.scores(fitted.amounts)
    market = fit_market(fitted, scores, recipe.seed)
    gauge = make_gauge(market.features, market.matrix, scores)
    staged = [_stages(learn(i.learner, market, i.growth, recipe.seed)) for i in recipe.ingredients]

    def trial(rows: Ints, barrier: Barrier | None) -> _Trial:
        tested = data.take(rows)
        features, chords = market.features.compute(dated_quantities(tested), barrier)
        given = np.array([[stage.scores(features)[:, 0] for stage in stages] for stages in staged])
        trace = Trace(tested.quantities, features, chords, np.moveaxis(given, 2, 0))
        return _Trial(gauge, trace, recipe.scale.scores(tested.amounts), bool(barrier))

    if not (atlas := market.features.atlas):
        return [trial(split.tested, None)]
    cells, strangers = districts(atlas, data), split.tested[:: round(1 / STRANGER_SHARE)]
    outside = Barrier(cells[strangers], cells[split.fitted][atlas.rows])
    return [trial(split.tested, None), trial(strangers, outside)]


def _stages(estimator: Estimator) -> list[Estimator]:
    return [
        replace(
            estimator,
            forests=tuple(first_trees(f, round(f.trees * stage)) for f in estimator.forests),
        )
        for stage in STAGES
    ]


def _shares(scores: Floats, truth: Floats) -> Floats:
    """The blend with the least error, drawn towards an even one. The shares sum to 1."""
    errors = scores - truth[:, None]
    errors /= np.sqrt(np.mean(errors.mean(axis=1) ** 2)) or 1
    count, heavy = scores.shape[1], 100 * np.sqrt(len(truth))
    design = np.vstack([errors, np.sqrt(EVEN_PRIOR) * np.eye(count), np.full(count, heavy)])
    shares: Floats = nnls(design, np.r_[np.zeros(len(design) - 1), heavy])[0]
    shares[shares < LEAST_SHARE * shares.sum()] = 0
    shares /= shares.sum()
    return shares


def _details(recipe: Recipe) -> dict[str, object]:
    def part(ingredient: Ingredient) -> dict[str, float]:
        size = {"trees": ingredient.growth.trees, "depth": ingredient.growth.depth}
        return {"share": ingredient.share, **(size if ingredient.learner.endswith("trees") else {})}

    return {"scale": recipe.scale.name, "blend": {i.learner: part(i) for i in recipe.ingredients}}
