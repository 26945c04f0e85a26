"""Scores, as a table for people to read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from valuer_cli.terminal import aligned

if TYPE_CHECKING:
    from valuer.manifest import Manifest


def score_table(columns: Mapping[str, Mapping[str, Any]]) -> str:
    """One column for each set of scores. The first set decides the rows."""
    from valuer.wording import HEADLINE_SCORES, SCORE_NAMES, spell_score

    first = next(iter(columns.values()))
    rows = [
        [
            SCORE_NAMES[score],
            *(spell_score(score, scores.get(score)) for scores in columns.values()),
        ]
        for score in HEADLINE_SCORES
        if first.get(score) is not None
    ]
    return aligned([["", *columns], *rows], figures=True)


def scorecard(name: str, manifest: "Manifest") -> str:
    from valuer.wording import how_tested, warning_if_useless

    baselines = {f"{kind} baseline": scores for kind, scores in manifest.baselines.items()}
    table = score_table({name: manifest.test, **baselines})
    return f"{how_tested(manifest.evaluation)}\n{table}\n{warning_if_useless(manifest)}".rstrip()
