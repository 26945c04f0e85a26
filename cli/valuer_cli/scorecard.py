"""Scores, as a table for people to read."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from valuer_cli.terminal import aligned, print_out

if TYPE_CHECKING:
    from valuer.evaluation.comparison import Comparison
    from valuer.schemas.manifest import Manifest
    from valuer.schemas.results import Backtest, GroupScores, Scores


def score_table(columns: Mapping[str, Mapping[str, Any]]) -> str:
    """One column for each set of scores. The first set decides the rows."""
    from valuer.schemas.display import HEADLINE_SCORES, SCORE_NAMES, format_metric

    first = next(iter(columns.values()))
    names = [name for name in HEADLINE_SCORES if first.get(name) is not None]
    rows = [
        [SCORE_NAMES[n], *(format_metric(n, s.get(n)) for s in columns.values())] for n in names
    ]
    return aligned([["", *columns], *rows], figures=True)


def scorecard(name: str, manifest: "Manifest") -> str:
    """A version's test scores beside its baselines', and how they were measured."""
    from valuer.schemas.display import group_rows, how_tested, kind_groups, warning_if_useless

    baselines = {f"{kind} baseline": scores for kind, scores in manifest.baselines.items()}
    table = score_table({name: manifest.test, **manifest.subsets, **baselines})
    ranges, warning = ratio_ranges(manifest.test), warning_if_useless(manifest)
    kinds = kind_groups(manifest)
    by_kind = "\n" + aligned(group_rows("Kind", kinds), figures=True) if len(kinds) > 1 else ""
    lines = how_tested(manifest.evaluation), table, ranges, by_kind, warning
    return "\n".join(filter(None, lines))


def ratio_ranges(scores: Mapping[str, Any]) -> str:
    """A sentence with the ratio study's bootstrap intervals, or "" if there are none."""
    from valuer.schemas.display import SCORE_NAMES, format_metric

    ranges = [
        f"{SCORE_NAMES[name]} {format_metric(name, low)} to {format_metric(name, high)}"
        for name, (low, high) in (scores.get("ratio_study_intervals") or {}).items()
    ]
    return f"95% bootstrap intervals: {', '.join(ranges)}." if ranges else ""


def group_table(title: str, groups: "Iterable[GroupScores]") -> str:
    """A row of scores for each group."""
    from valuer.schemas.display import group_rows

    return aligned(group_rows(title, groups), figures=True)


def print_findings(result: "Scores | Backtest", by: str | None) -> None:
    """The groups' scores, and then the groups that are clearly off."""
    if by:
        print_out(f"\n{group_table(by, result.groups)}")
    for alert in result.alerts:
        print_out(f"Alert: {alert}")


def comparison_text(comparison: "Comparison", first: str, second: str, rows: str) -> str:
    """Two versions' scores under these names, and the verdict. `rows` says on what."""
    table = score_table({second: comparison.second, first: comparison.first})
    return f"On {comparison.rows:,} {rows}:\n{table}\n{second.capitalize()}: {comparison.verdict}."
