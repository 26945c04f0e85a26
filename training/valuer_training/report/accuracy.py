"""The section on how right a regression is."""

from collections.abc import Iterator

import numpy as np

from valuer.manifest import Manifest
from valuer.wording import SCORE_NAMES, figure, how_tested, spell_score
from valuer_training.evaluation.scores import LEVEL
from valuer_training.report.blocks import Block, Grid, Picture, Section, Text
from valuer_training.report.canvas import GREY, RED, Canvas, label, short
from valuer_training.report.evidence import Evidence

# The ranges that the International Association of Assessing Officers expects, and what each tells.
STANDARDS = {
    "median_ratio": (0.9, 1.1, "Estimates are neither high nor low overall"),
    "cod": (5.0, 15.0, "Ratios scatter little around their median"),
    "prd": (0.98, 1.03, "Cheap and dear properties are valued alike"),
    "prb": (-0.05, 0.05, "The ratio holds as the value doubles"),
}


def accuracy_section(evidence: Evidence) -> Section:
    scores = ("mse", "rmse", "mae", "r2", "median_ape", "interval_coverage", "interval_width")
    blocks: list[Block] = [
        score_grid(evidence.manifest, scores),
        _expected_against_predicted(evidence),
    ]
    return Section("Accuracy", [*blocks, _coverage(evidence), *_ratio_study(evidence.manifest)])


def score_grid(manifest: Manifest, scores: tuple[str, ...]) -> Grid:
    columns = [
        manifest.train,
        manifest.test,
        manifest.baselines["linear"],
        manifest.baselines["naive"],
    ]
    rows = [
        [SCORE_NAMES[s], *(spell_score(s, column.get(s)) for column in columns)] for s in scores
    ]
    caption = (
        f"{how_tested(manifest.evaluation)} The baselines are scored on the "
        "same test rows: a plain "
        "linear fit, and one answer for every row. Training scores far better than test scores "
        "mean overfitting."
    )
    header = ["", "Training rows", "Test rows", "Linear baseline", "Naive baseline"]
    return Grid("Scores", header, rows, caption)


def _expected_against_predicted(evidence: Evidence) -> Picture:
    truth, estimates = evidence.trial.tested.truth, evidence.trial.numbers[:, 0]
    name = label(evidence.target.name)
    canvas = Canvas(f"predicted {name}", f"expected {name}", private=evidence.spec.private)
    canvas.dots(estimates, truth)
    ends = np.quantile(estimates, [0.02, 0.98] if evidence.spec.private else [0, 1])
    canvas.axes.plot(ends, ends, "--", color=GREY, label="ideal")
    if np.ptp(estimates):
        slope = np.cov(estimates, truth)[0, 1] / estimates.var(ddof=1)
        line = truth.mean() + slope * (ends - estimates.mean())
        canvas.axes.plot(ends, line, color=RED, label=f"fitted, slope {slope:.2f}")
    caption = (
        "Test rows should hug the ideal line. A fitted line that leans away from it shows a bias."
    )
    return canvas.picture("Expected against predicted", caption, "upper left")


def _coverage(evidence: Evidence) -> Block:
    bands = evidence.price_bands
    shares = [100 * band.coverage for band in bands if band.coverage is not None]
    if not shares:
        return Text("There are too few rows to measure the intervals' coverage by price band.")
    canvas = Canvas("% of test rows inside their 90% interval", "estimate")
    names = [" to ".join(short(float(f"{end:.3g}")) for end in (b.low, b.high)) for b in bands]
    canvas.bars(names, shares, [f"{share:.1f}%" for share in shares])
    canvas.axes.axvline(100 * LEVEL, color=RED, linestyle="--", zorder=0)
    canvas.axes.set_xticks([0, 25, 50, 75, 90])
    caption = (
        f"Each fifth of the test rows, about {figure(bands[0].rows)}, should reach the dashed 90%. "
        "A short bar is a price band in which the intervals are too narrow."
    )
    return canvas.picture("Interval coverage by price band", caption)


def _ratio_study(manifest: Manifest) -> Iterator[Block]:
    if manifest.test["median_ratio"] is None:
        yield Text("The ratio study needs positive prices, so it does not apply to this target.")
        return
    rows = []
    for score, (low, high, meaning) in STANDARDS.items():
        value = manifest.test[score]
        place = (
            "–"
            if value is None
            else "below"
            if value < low
            else "above"
            if value > high
            else "within"
        )
        name = f"{SCORE_NAMES[score]}: {meaning.lower()}"
        rows.append([name, spell_score(score, value), f"{low:g} to {high:g}", place])
    caption = (
        "Estimate over price on the test rows, against the standards of the International "
        "Association of Assessing Officers. A PRD above its range, or a PRB "
        "below, means that cheap "
        "properties are overvalued beside dear ones."
    )
    yield Grid("Ratio study", ["Measure", "Value", "Standard", "Verdict"], rows, caption)
