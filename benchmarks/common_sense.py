"""Answers that an appraiser would check: sizes, blanks, the grid, the sentences and the seed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import MARKETS, covered, scored, trained
from benchmarks.figures import figure, heading
from benchmarks.small_tables import every_fifth

AMES_ROWS, SUBJECTS, BLANK_ROWS = 350, 200, 5


class Case(NamedTuple):
    market: str
    origin: str | None  # None for a sample of AMES_ROWS.
    sizes: tuple[str, ...]  # The floor area comes first.


CASES = (
    Case("Ames", None, ("Gr Liv Area", "Lot Area", "Full Bath")),
    Case("Seattle", "2013-04", ("tot_sf", "lot_sf", "baths")),
    Case("Milwaukee", "2016-04", ("FinishedSqft", "Lotsize", "Fbath")),
    Case("King County", "2015-02", ("sqft_living", "sqft_lot", "bathrooms")),
    Case("Recife", "2024-10", ("area_construida", "area_terreno")),
)


def check(case: Case) -> None:
    """A few training rows lose their floor area, which makes it optional. Its blank is tested on
    the rows that no record can fill."""
    market, area = MARKETS[case.market], case.sizes[0]
    if case.origin:
        fitted, tested = market.around(case.origin)
    else:
        fitted, tested = every_fifth(market.table)
        fitted = fitted.sample(AMES_ROWS, random_state=0)
    fitted = fitted.assign(**{area: fitted[area].mask(np.arange(len(fitted)) < BLANK_ROWS)})
    heading(f"{case.market}: {len(fitted):,} sales fitted, {len(tested):,} tested")
    model = trained(fitted, market.target)
    answers = scored(model, tested)
    for name in case.sizes:
        more = tested[name] + 1 if "bath" in name.lower() else tested[name] * 1.1
        lower = scored(model, tested.assign(**{name: more}))["prediction"] < answers["prediction"]
        figure(f"share whose value falls with more {name}", lower.mean(), most=0)
    blank = scored(model, tested.assign(**{area: None}))
    blank = blank[blank["matched_by"].fillna("") == ""]
    figure("with no floor area: coverage at 90%", covered(blank, market.target).mean(), least=0.87)
    warned = blank["warnings"].str.contains(f'filled_in: "{area}"', regex=False)
    figure("share that draws filled_in", warned.mean(), least=1)
    lines(model, tested.sample(SUBJECTS, random_state=0), case.sizes)
    for title, other in (
        ("another seed", trained(fitted, market.target, seed=7)),
        (
            "a hundredth fewer sales",
            trained(fitted[np.arange(len(fitted)) % 100 < 99], market.target),
        ),
    ):
        moves = np.log(scored(other, tested)["prediction"] / answers["prediction"]).abs()
        figure(f"median move of a value with {title}", moves.median())


def lines(model: valuer.Model, subjects: pd.DataFrame, sizes: tuple[str, ...]) -> None:
    answers, wrong = scored(model, subjects, comparables=5, explain=True), []
    for part in (part for each in answers["explanation"] for part in each.contributions):
        if part.value is not None and part.value == part.typical:
            wrong.append(part.amount != 0)
        elif part.factor in sizes and part.value is not None:
            wrong.append(part.amount * (part.value - part.typical) < 0)
    figure("share of sentences at odds with their figures", float(np.mean(wrong)), most=0)
    in_one_place = [
        sum(abs(line.amount) for line in sale.adjustments if line.factor == "location")
        for sales in answers["comparables"]
        for sale in sales
        if sale.distance_km == 0
    ]
    if in_one_place:
        title = f"of {len(in_one_place)} comparables at no distance, those with a location line"
        figure(title, int(np.count_nonzero(in_one_place)), most=0)


if __name__ == "__main__":
    for each_case in CASES:
        check(each_case)
