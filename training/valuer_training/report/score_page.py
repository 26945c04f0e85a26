"""The page that `valuer evaluate` and `valuer backtest` write: a ratio study, and the scores."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from valuer.base.files import atomic_write
from valuer.base.text import join_truncated, spell_options
from valuer.pages.blocks import Block, Section, Text
from valuer.pages.template import Verdict, fill_page
from valuer.schemas.display import GROUP_SCORES, SCORE_NAMES, comparison_sentence, format_metric
from valuer.schemas.manifest import Metrics
from valuer.schemas.results import GroupScores, Scores
from valuer.tables.table import name_key
from valuer_training.evaluation.study import Study
from valuer_training.report.scores import (
    STANDARDS,
    against_standard,
    group_table,
    headline,
    missed_standards,
    ratio_study_table,
    score_table,
)
from valuer_training.report.sections.ratios import (
    decile_picture,
    ratio_group_table,
    sample_table,
    trimming_table,
)

ERROR_SCORES = [name for name in GROUP_SCORES if name not in STANDARDS]
MAX_ALERTS, MAX_UNASKED_GROUPS = 12, 30
MIN_DECILE_ROWS = 50


def write_score_page(
    path: Path,
    title: str,
    sources: Sequence[Path],
    study: Study,
    origins: Sequence[GroupScores] = (),
) -> None:
    """Write a study as one HTML page. Beside the groups that were asked for, it has deciles of
    value, and the model's districts and kinds of property."""
    sample, has_ratios = study.sample, study.sample.outcomes.ratios is not None
    has_deciles = has_ratios and len(sample) >= MIN_DECILE_ROWS and not sample.has_column("decile")
    wanted = [*study.options.by, *["decile"] * has_deciles, *sample.usual_groupings]
    result = study.scores(wanted)
    scores, rival = result.scores, result.scores.get("estimates")
    sections = []
    if has_ratios:
        blocks = [*ratio_study_table(scores, rival), sample_table(study, scores)]
        sections.append(
            Section("Ratio study", [*blocks, trimming_table(scores, study.options.trim)])
        )
    if origins:
        sections.append(Section("By origin", [group_table("Origin", origins)]))
    for by in dict.fromkeys(str(group.by) for group in result.groups):
        sections.append(Section(f"By {by}", list(_of_groups(result, by, study))))
    columns = {"Studied rows": scores, **({rival["column"]: rival} if rival else {})}
    names = [
        n for n in SCORE_NAMES if scores.get(n) is not None and n not in (*STANDARDS, "trimmed")
    ]
    caption = "No row is trimmed from these scores." * has_ratios
    table = score_table(
        columns | scores.get("subsets", {}), names, caption, sample.outcomes.target.unit
    )
    sections.insert(len(sections) * has_ratios, Section("Scores", [table]))
    with atomic_write(path) as temp_path:
        temp_path.write_text(
            fill_page(title, _about(study, sources), _verdict(study, result), sections), "utf-8"
        )


def _about(study: Study, sources: Sequence[Path]) -> str:
    about = f"Of {join_truncated(path.name for path in sources)}, on {date.today()}."
    about += " No property's own earlier sale is used." * (not study.options.own_sales)
    if study.manifest and study.manifest.spec["vertical_equity"]:
        return f"{about} The model is corrected for vertical equity."
    return about


def _verdict(study: Study, result: Scores) -> Verdict:
    scores, target = result.scores, study.sample.outcomes.target
    lines = [study.caution, comparison_sentence(scores)]
    if not study.sample.schema:
        error = format_metric("median_ape", scores["median_ape"])
        lines.append(
            f"Half of the figures in “{study.options.estimates}” are within {error} of the price."
        )
    elif not study.caution:
        lines.append(headline(scores, target))
    opening, *paragraphs = filter(None, [*lines, *_standing(scores, study), *_apart(scores, study)])
    alerts = [alert for alert in result.alerts if alert != study.caution]
    if (more := len(alerts) - MAX_ALERTS) > 0:
        alerts[MAX_ALERTS:] = [f"The tables show {more:,} more such findings."]
    return Verdict(
        opening, paragraphs, alerts, [spell_options(n, "flag") for n in result.notes], False
    )


def _standing(scores: Metrics, study: Study) -> Iterator[str]:
    """Which standards are missed, by the estimates and by any column beside them."""
    if scores.get("ratio_study_intervals"):
        rival = scores.get("estimates")
        sides = {"Valuer": scores, f"“{rival['column']}”": rival} if rival else {"It": scores}
        for name, side in sides.items():
            is_column = side is rival or not study.sample.schema
            missed = ", ".join(missed_standards(side))
            fault = (
                f"the assessors' standard for {missed}"
                if missed
                else "none of the assessors' standards"
            )
            yield f"{name} clearly misses {fault}."
            if is_column and against_standard(side, "cod") == "below":
                yield "Its COD is under 5, which may mean that values chased sales."


def _apart(scores: Metrics, study: Study) -> Iterator[str]:
    if not study.is_training and (seen := scores.get("trained_on")):
        yield f"The model was trained on {seen:,} more of the sales, which are scored apart."
    if study.as_of:
        yield f"Every row is valued at {study.as_of}, and its price is moved there along the index."


def _of_groups(result: Scores, by: str, study: Study) -> Iterator[Block]:
    groups, rival = [g for g in result.groups if g.by == by], result.scores.get("estimates")
    theirs = [GroupScores(**g) for g in rival["groups"] if g["by"] == by] if rival else []
    if len(groups) > MAX_UNASKED_GROUPS and name_key(by) not in map(name_key, study.options.by):
        yield Text(
            f"Of {len(groups):,} groups, these are the {MAX_UNASKED_GROUPS} largest, and any "
            f"others that differ from the rest. To list all, give --by {by}."
        )
        groups, theirs = _notable(groups), _notable(theirs)
    if study.sample.outcomes.ratios is not None:
        sides = {"Valuer" if study.sample.schema else str(study.options.estimates): groups}
        if rival:
            sides[f"{rival['column']} "] = theirs
        if by == "decile" and not study.sample.has_column(by):
            yield decile_picture(sides)
        yield from (ratio_group_table(by, name, side) for name, side in sides.items())
    if study.sample.schema and by != "decile":
        untested = [group.model_copy(update={"differs": None}) for group in groups]
        yield group_table(by, untested, ERROR_SCORES)


def _notable(groups: list[GroupScores]) -> list[GroupScores]:
    largest = sorted(groups, key=lambda group: -group.rows)[:MAX_UNASKED_GROUPS]
    return [group for group in groups if group.differs or group in largest]
