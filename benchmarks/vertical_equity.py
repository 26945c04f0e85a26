"""What `--vertical-equity` does to the ratio study of later sales, in the ten cases."""

from typing import Any

from benchmarks.comparison import MARKETS, trained
from benchmarks.figures import figure, heading
from benchmarks.later_sales import CASES

MAX_PRB, MAX_COD_COST = 0.02, 0.5
RULES = "1.5", "3"


def case(name: str, origin: str) -> dict[str, bool]:
    """Prints one case's figures. Returns by rule of trimming whether it met both targets."""
    market = MARKETS[name]
    earlier, later = market.around(origin)
    heading(f"{name}, {origin}")
    scores: list[dict[str, Any]] = [
        trained(earlier, market.target, vertical_equity=corrected).evaluate(later).scores
        for corrected in (False, True)
    ]
    met = {}
    for rule in RULES:
        plain, corrected = (each["by_trim"][rule] for each in scores)
        figure(f"trimmed at {rule}: PRB without the correction", plain["prb"])
        figure("with it", corrected["prb"], -MAX_PRB, MAX_PRB)
        figure("its cost in COD", cost := corrected["cod"] - plain["cod"], most=MAX_COD_COST)
        met[rule] = abs(corrected["prb"]) <= MAX_PRB and cost <= MAX_COD_COST
    figure("coverage at 90%, with it", scores[1]["interval_coverage"], 0.87, 0.93)
    return met


if __name__ == "__main__":
    results = [case(name, origin) for name, origins in CASES.items() for origin in origins]
    heading("Cases that meet both targets")
    for rule in RULES:
        figure(f"trimmed at {rule}", sum(met[rule] for met in results), least=9)
