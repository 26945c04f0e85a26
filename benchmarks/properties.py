"""How well known properties are recognised: resales, retyped addresses, and wrong details."""

import random
import re
from dataclasses import replace

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import MARKETS, covered, scored, trained
from benchmarks.figures import figure, heading
from valuer.inference.predictor import Predictor
from valuer.model.intervals import JUST_SOLD

# Each market's identifier, and the first months of the years that are valued.
RESALES = {
    "Seattle": ("pinx", ("2015-04", "2016-01")),
    "Milwaukee": ("Taxkey", ("2016-04", "2021-07")),
}
RETYPED = 2_000
SPELLINGS = {
    "N": ("North", "N."), "S": ("South", "S."), "E": ("East", "E."), "W": ("West", "W."),
    "ST": ("Street", "St.", "Str"), "AV": ("Avenue", "Ave", "Ave."), "PL": ("Place", "Pl."),
    "RD": ("Road", "Rd."), "DR": ("Drive", "Dr."), "CT": ("Court", "Ct."),
    "BL": ("Boulevard", "Blvd", "Blvd."), "CR": ("Circle", "Cir"), "LA": ("Lane", "Ln"),
    "TR": ("Terrace", "Ter"), "PK": ("Parkway", "Pkwy"), "WA": ("Way",),
    "1ST": ("First",), "2ND": ("Second",), "3RD": ("Third",), "9TH": ("Ninth",),
}  # fmt: skip


def resales(name: str) -> None:
    """Sales in the year after an origin, of homes that training saw sold at most a year before."""
    market, (identifier, origins) = MARKETS[name], RESALES[name]
    hits: dict[str, list[bool]] = {}
    others: list[bool] = []
    for origin in origins:
        earlier, later = market.around(origin, 12)
        model, dates = trained(earlier, market.target), str(market.date)
        last = pd.to_datetime(earlier[dates]).groupby(earlier[identifier]).max()
        gaps = (pd.to_datetime(later[dates]) - later[identifier].map(last)).dt.days
        resold = later[gaps <= 365]
        for case, valuing, rows in (
            ("with the identifier", model, resold),
            ("without it", model, resold.drop(columns=identifier)),
            (
                "with no address either",
                model,
                resold.drop(columns=[identifier, "Address"], errors="ignore"),
            ),
            ("with it, but without `quick_resale`", without_quick_resale(model), resold),
        ):
            hits.setdefault(case, []).extend(covered(scored(valuing, rows), market.target))
        share = float(np.mean(hits["without it"][-len(resold) :]))
        figure(f"{name}, {origin}: coverage of {len(resold)} resales, without it", share)
        others += map(
            is_taken_for_another, model.predict(_records(later[gaps.notna()]), allow_missing=True)
        )
    heading(f"{name}: {len(hits['without it'])} resales within a year")
    for case, held in hits.items():
        limits = () if "quick_resale" in case else (0.86, 0.94)
        figure(f"coverage at 90%, {case}", float(np.mean(held)), *limits)
    figure(f"of all {len(others):,} resales, taken for another property", float(np.mean(others)))
    wrong_details(model, earlier.drop_duplicates(identifier, keep="last"), name)


def purchases_of_a_year() -> None:
    """These are resold up to two years apart, and valued up to a year after the last sale."""
    market = MARKETS["Seattle"]
    earlier, later = market.around("2015-04", 12)
    model, bought = trained(earlier, market.target), earlier[earlier["sale_date"] >= "2014-04"]
    heading("Seattle's homes bought in the year before 2015-04, without the identifier")
    for end in ("2016-01", "2016-04"):
        resold = later[later["pinx"].isin(bought["pinx"]) & (later["sale_date"] < end)]
        held = covered(scored(model, resold.drop(columns="pinx")), market.target)
        figure(f"coverage of the {len(held)} resold before {end}", held.mean(), 0.86, 0.94)


def without_quick_resale(model: valuer.Model) -> valuer.Model:
    predictor = model._predictor
    intervals = predictor.artifact.intervals
    assert intervals
    weights = np.where(np.arange(len(intervals.weights)) == JUST_SOLD, 0.0, intervals.weights)
    artifact = replace(predictor.artifact, intervals=replace(intervals, weights=weights))
    return valuer.Model(Predictor(model.name, model.version, predictor.manifest, artifact))


def wrong_details(model: valuer.Model, homes: pd.DataFrame, name: str) -> None:
    market, identifier = MARKETS[name], RESALES[name][0]
    homes = homes.sample(1_000, random_state=0).drop(
        columns=[str(market.date), "Address"], errors="ignore"
    )
    swapped = homes.assign(**{identifier: np.roll(homes[identifier].to_numpy(), 1)})
    results = model.predict(_records(swapped), allow_missing=True)
    figure(
        "given another home's details, taken for another property",
        float(np.mean([*map(is_taken_for_another, results)])),
    )


def is_taken_for_another(result: valuer.Valuation | valuer.Classification) -> bool:
    return bool(result.subject and not result.subject.used)


def _records(rows: pd.DataFrame) -> list[dict[str, object]]:
    return [{str(name): cell for name, cell in row.items()} for row in rows.to_dict("records")]


def retyped(address: str, draw: random.Random) -> str:
    """An address with other abbreviations, letter case, spacing and punctuation."""
    street, _, unit = (part.strip() for part in address.partition(", Unit"))
    words = [draw.choice(SPELLINGS.get(word, (word,))) for word in street.split()]
    text = draw.choice([" ", " ", "  "]).join(words)
    if draw.random() < 0.2:
        text = re.sub(r"(?<=\d)(ST|ND|RD|TH)\b", "", text)
    if unit:
        label = draw.choice(["Unit ", "Apt ", "Apt. ", "#", "Apartment "]) + unit
        text = draw.choice([f"{text}, {label}", f"{text} {label}", f"{label}, {text}"])
    return draw.choice([str.lower, str.title, str.upper])(text)


def addresses() -> None:
    """A model knows four fifths of the properties. No address of the others may be matched."""
    market, draw = MARKETS["Milwaukee"], random.Random(0)
    table = market.table.assign(Address=market.table["Address"].str.split().str.join(" "))
    is_known = table["Taxkey"].isin(
        table["Taxkey"].drop_duplicates().sample(frac=0.8, random_state=0)
    )
    model = trained(table[is_known], market.target, method="linear")
    sole = table[table.groupby("Address")["Taxkey"].transform("nunique") == 1]
    sole = sole.drop_duplicates("Address")
    heading(f"{RETYPED:,} Milwaukee addresses of one property each, retyped")
    for known in (True, False):
        homes = sole[is_known[sole.index] == known].sample(RETYPED, random_state=0)
        matched = [subject_of(model, retyped(text, draw)) for text in homes["Address"]]
        right = np.array(matched) == homes["Taxkey"].astype(str).to_numpy()
        wrong = sum(map(bool, matched)) - int(right.sum())
        if known:
            figure("found", right.mean(), least=0.98)
        figure(
            f"matched to another property, {'known' if known else 'unknown'} ones", wrong, most=0
        )


def subject_of(model: valuer.Model, address: str) -> str:
    try:
        subject = model.predict({"address": address}, allow_missing=True).subject
    except valuer.InputError:
        return ""
    return str(subject.id) if subject else ""


if __name__ == "__main__":
    for market_name in RESALES:
        resales(market_name)
    purchases_of_a_year()
    addresses()
