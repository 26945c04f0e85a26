"""Scores, as a table for people to read."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from valuer_cli.terminal import aligned, print_out

if TYPE_CHECKING:
    from valuer.evaluation.comparison import Comparison
    from valuer.schemas.manifest import Manifest, Metrics
    from valuer.schemas.results import GroupScores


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
    from valuer.schemas.display import group_rows, how_tested, kind_groups, warning_on_scores

    baselines = {f"{kind} baseline": scores for kind, scores in manifest.baselines.items()}
    table = score_table({name: manifest.test, **manifest.subsets, **baselines})
    ranges, warning = ratio_ranges(manifest.test), warning_on_scores(manifest)
    kinds = kind_groups(manifest)
    by_kind = "\n" + aligned(group_rows("Kind", kinds), figures=True) if len(kinds) > 1 else ""
    lines = warning, how_tested(manifest.evaluation), table, ranges, by_kind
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


def print_scores(name: str, scores: "Metrics", beside: Mapping[str, "Metrics"]) -> None:
    """A study's scores under a name, beside those of any estimates and subsets and some others."""
    from valuer.evaluation.ratio_study import MEASURES
    from valuer.schemas.display import SCORE_NAMES, comparison_sentence, format_metric

    rival = scores.get("estimates")
    columns = {name: scores, **({f"“{rival['column']}”": rival} if rival else {})}
    lines = [score_table({**columns, **scores.get("subsets", {}), **beside}), ratio_ranges(scores)]
    if by_trim := scores.get("by_trim"):
        shown = "trimmed", *MEASURES
        rows = [
            [
                "untrimmed" if rule == "none" else f"--trim {rule}",
                *(format_metric(n, of_rule[n]) for n in shown),
            ]
            for rule, of_rule in by_trim.items()
        ]
        header = ["Outliers, by interquartile ranges", *map(SCORE_NAMES.__getitem__, shown)]
        lines.append("\n" + aligned([header, *rows], figures=True))
    print_out("\n".join(filter(None, [*lines, comparison_sentence(scores)])))


def print_findings(groups: "Sequence[GroupScores]", alerts: Iterable[str]) -> None:
    """A table for each grouping, and then what is clearly off."""
    for by, of_one in groupby(groups, lambda group: group.by):
        print_out(f"\n{group_table(str(by), of_one)}")
    for alert in alerts:
        print_out(f"Alert: {alert}")


def comparison_text(comparison: "Comparison", first: str, second: str, rows: str) -> str:
    """Two versions' scores under these names, and the verdict. `rows` says on what."""
    table = score_table({second: comparison.second, first: comparison.first})
    return f"On {comparison.rows:,} {rows}:\n{table}\n{second.capitalize()}: {comparison.verdict}."
