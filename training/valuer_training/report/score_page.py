"""The page that `valuer evaluate` and `valuer backtest` write."""

from pathlib import Path

from valuer.base.files import atomic_write
from valuer.schemas.display import SCORE_NAMES
from valuer.schemas.results import Backtest, Scores
from valuer.pages.blocks import Block, Section
from valuer_training.report.scores import group_table, headline, ratio_study_table, score_table
from valuer.pages.template import Verdict, fill_page


def write_score_page(path: Path, title: str, result: Scores | Backtest, by: str | None) -> None:
    """Write an evaluation or a backtest as one HTML page."""
    scores = result.overall if isinstance(result, Backtest) else result.scores
    columns = {"All rows": scores, **scores.get("subsets", {})}
    blocks: list[Block] = [
        score_table(columns, [n for n in SCORE_NAMES if scores.get(n) is not None], "")
    ]
    blocks += ratio_study_table(scores) if "median_ratio" in scores else []
    sections = [Section("Scores", blocks)]
    if isinstance(result, Backtest):
        sections.append(Section("By origin", [group_table("Origin", result.by_origin)]))
    if by:
        sections.append(Section(f"By {by}", [group_table(by, result.groups)]))
    page = fill_page(
        title, "", Verdict(headline(scores, None), (), result.alerts, result.notes), sections
    )
    with atomic_write(path) as temp_path:
        temp_path.write_text(page, "utf-8")
