"""The opening of a report: how wrong the model is, against what, and where it is weak."""

from collections.abc import Iterator
from dataclasses import dataclass

from valuer.wording import ALIKE, SCORE_NAMES, figure, how_tested, spell_score, warning_if_useless
from valuer_training.report.accuracy import STANDARDS
from valuer_training.report.evidence import Evidence

FEW_TEST_ROWS = 100
LEAST_COVERAGE = 0.85
MISCALIBRATED = 0.05


@dataclass(frozen=True)
class Verdict:
    headline: str
    comparison: str
    weaknesses: list[str]


def verdict(evidence: Evidence) -> Verdict:
    manifest, target = evidence.manifest, evidence.target
    score = "log_loss" if target.labels else "rmse"
    own = manifest.test[score]
    linear, naive = manifest.baselines["linear"][score], manifest.baselines["naive"][score]
    guess = "each class's overall share" if target.labels else "the mean"
    comparison = (
        f"{how_tested(manifest.evaluation)} Its {'log loss' if target.labels else 'RMSE'}, "
        f"{spell_score(score, own)}, is {_against(own, linear)} a plain linear fit's, and "
        f"{_against(own, naive)} that of always answering {guess}."
    )
    if (coverage := manifest.test.get("interval_coverage")) is not None:
        comparison += f" Its 90% intervals held the true value for {coverage:.1%} of the test rows."
    weaknesses = list((_class_weaknesses if target.labels else _price_weaknesses)(evidence))
    if (rows := manifest.evaluation.test_rows) < FEW_TEST_ROWS:
        weaknesses.append(f"Only {rows} rows were tested, so every figure here is rough.")
    headline = f"{warning_if_useless(manifest)} {_headline(evidence)}".lstrip()
    return Verdict(headline, comparison, weaknesses)


def _headline(evidence: Evidence) -> str:
    test, target = evidence.manifest.test, evidence.target
    if target.labels:
        return (
            f"It picks the right class for {test['accuracy']:.1%} of the rows that it has not seen."
        )
    if test["median_ratio"] is None:
        return (
            f"On rows that it has not seen, it misses {target.name} by "
            f"{figure(test['mae'])} on average."
        )
    return (
        f"Half of its estimates of unseen rows are within {test['median_ape']:.1%} "
        f"of the true {target.name}."
    )


def _against(own: float, other: float) -> str:
    if abs(own - other) <= ALIKE * other or max(own, other) < 1e-12:
        return "about the same as"
    return f"{1 - own / other:.0%} below" if own < other else "above"


def _price_weaknesses(evidence: Evidence) -> Iterator[str]:
    bands, test = evidence.price_bands, evidence.manifest.test
    if bands:
        relative = all(band.median_share is not None for band in bands)
        worst = max(bands, key=lambda b: (b.median_share or 0) if relative else b.median_error)
        error = f"{worst.median_share:.1%}" if relative else figure(worst.median_error)
        yield (
            f"It is weakest on estimates from {_span(worst.low, worst.high)}, where the "
            f"median error is {error}."
        )
    for band in bands:
        if (
            band.coverage is not None
            and band.coverage < LEAST_COVERAGE
            and band.rows >= FEW_TEST_ROWS / 2
        ):
            yield f"From {_span(band.low, band.high)}, the intervals hold only {band.coverage:.0%}."
    if test["interval_coverage"] is None:
        yield "There were too few rows to test a 90% interval."
    if evidence.target.cap is not None:
        yield (
            f"Training values stop at {figure(evidence.target.cap)}, so it knows "
            "nothing of higher ones."
        )
    missed = [
        SCORE_NAMES[score]
        for score, (low, high, _) in STANDARDS.items()
        if test[score] is not None
        and (test[score] > high or (test[score] < low and score != "cod"))
    ]
    if missed:
        yield f"It misses the assessors' standard for {', '.join(missed)}: see the ratio study."


def _class_weaknesses(evidence: Evidence) -> Iterator[str]:
    test = evidence.manifest.test
    recalls = {
        name: given[name] / total
        for name, given in test["confusion"].items()
        if (total := sum(given.values()))
    }
    worst = min(recalls, key=recalls.__getitem__)
    if recalls[worst] < 1:
        yield f"It is weakest on {worst}, and finds {recalls[worst]:.1%} of those rows."
    if test["calibration_error"] > MISCALIBRATED:
        yield (
            f"Its probabilities are off by {100 * test['calibration_error']:.0f} points on average."
        )


def _span(low: float, high: float) -> str:
    return " to ".join(figure(float(f"{end:.3g}")) for end in (low, high))
