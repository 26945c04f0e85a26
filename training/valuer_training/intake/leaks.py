"""Finds columns that are the target in disguise, which no caller would know beforehand.

There is one test: a column, alone or times or over another, gives the price far more closely than
houses can be predicted. It passes in either of two ways, since the size of the error alone cannot
tell a rounded tax from an honest asking price:

- In most rows it is in proportion to the price: at one rate, or more closely at one of a few.
- It puts nearly all rows in the order of their prices, as a rounded or banded figure does.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from valuer.base.arrays import Floats, Ints
from valuer.base.text import join_truncated, quote
from valuer.schemas.fields import MAX_NUMBER, Field, Target
from valuer.tables.cells import text_of
from valuer.tables.numbers import parse_candidates
from valuer_training.data.dataset import non_missing, safe_std, sample_rows
from valuer_training.data.events import ColumnRole, Concern, Note, Role
from valuer_training.intake.rules import ASKED, Column
from valuer_training.intake.vocabulary import WORDS, says, words

SLACK = 0.01  # Prices that differ by less than this share count as equal,
SPREAD_SLACK = 0.03  # or by this share of their spread, if that is less.
MIN_NEAR = 0.7  # The share of rows that must be within the slack of one rate,
MIN_EXACT, MAX_RATES = 0.55, 5  # or within a fifth of it of one of a few rates.
MIN_ASKING = 0.9  # In place of both, as many homes sell at just their asking price.
MAX_DISORDER = 0.1  # The share of rows that may be out of order, as typing errors are.
MIN_STEPS = 6  # With fewer values, an honest column such as the kind may sort the prices too.
MIN_BAND_PRICES = 5  # On average. With fewer, any texts would seem to be bands of the price.
MIN_ROWS, MAX_ROWS = 10, 2_000
SCREENED_PAIRS = 256  # Every two columns are tried on so many pairs of rows, and the best on all.
MAX_PARTNERS = 3
MAX_SUMMED_COLUMNS = 60

_SPACE = re.compile(r"\S\s")
_NUMBER = re.compile(r"\d+(?:[.,' ]\d{3})*(?:[.,]\d+)?")


class _Price(NamedTuple):
    """The target's `amounts`, and as `values` their logarithms if they are mostly positive."""

    amounts: Floats
    values: Floats
    slack: float
    is_log: bool

    @classmethod
    def of(cls, amounts: Floats) -> "_Price":
        is_log = bool(np.mean(amounts > 0) > 0.9)
        values = _log(amounts) if is_log else amounts
        slack = min(SPREAD_SLACK * _spread(values), SLACK if is_log else np.inf)
        return cls(amounts, values, slack, is_log)


def find_leaks(
    read: Mapping[int, tuple[Field, Floats]],
    columns: Mapping[int, Column],
    roles: Mapping[int, ColumnRole],
    amounts: Floats,
    target: Target,
) -> dict[int, str]:
    """How each column that gives the target away does so, by its position in the table."""
    plain = {p: column for p, column in read.items() if roles[p].role == column[0].kind}
    if not target.has_amounts:
        how = "it is the target under other labels"
        leaks = {p: how for p, (_, values) in plain.items() if _is_relabelling(values, amounts)}
    elif len(np.unique(amounts)) < MIN_ROWS:
        equal = (p for p, (f, v) in plain.items() if f.kind == "number" and (v == amounts).all())
        leaks = dict.fromkeys(equal, "it equals the target")
    else:
        rows = _compared_rows(amounts)
        numbers = {f.name: values[rows] for f, values in plain.values() if f.kind == "number"}
        price = _Price.of(amounts[rows])
        by_name = _numeric_leaks(numbers, price, target.name)
        leaks = {p: by_name[f.name] for p, (f, _) in plain.items() if f.name in by_name}
        for position, chosen in roles.items():
            names = chosen.role in (Role.IDENTIFIER, Role.SALE_IDENTIFIER)
            # Serial numbers are in order too, if the file is sorted by price.
            is_text = chosen.role == Role.CATEGORY or (
                names and columns[position].share(_SPACE.search) > 0.5
            )
            if is_text and chosen.reason != ASKED and _tells(columns[position], rows, price):
                leaks[position] = "its texts give the target"
    if leaks.keys() >= read.keys():  # The last usable field stays.
        del leaks[min(read)]
    return leaks


def name_notes(fields: Iterable[Field], target: Target) -> Iterator[Note]:
    """A note on each number that passed the test, though its name is like `ppsf` or `loan`."""
    for name in (f.name for f in fields if f.kind == "number" and says(target.name, "price")):
        is_rate = says(name, "price") and says(name, "rate")
        if (is_rate or says(name, "follows_price")) and not says(name, "asking", "not_a_price"):
            yield Note(
                f"If {quote(name)} is worked out from the price, it flatters the scores. To leave "
                "it out, use [[ignore]].",
                Concern.MEDIUM,
            )


def _compared_rows(amounts: Floats) -> Ints:
    """A sample in which no one price, as of a deed or of equal flats, has many rows."""
    rows = sample_rows(len(amounts), MAX_ROWS, 0)
    repeat = pd.Series(amounts[rows]).groupby(amounts[rows]).cumcount().to_numpy()
    return np.asarray(rows[repeat <= len(rows) // 50])


def _numeric_leaks(columns: Mapping[str, Floats], price: _Price, target: str) -> dict[str, str]:
    leaks = {
        name: "it is the target on another scale, or in steps"
        for name, values in columns.items()
        if _gives(name, values, price.values, price.slack)
    }
    rest = {name: values for name, values in columns.items() if name not in leaks}
    for name, other, sign in _likely_pairs(rest, price) if price.is_log else ():
        values, partner = columns[name], _log(columns[other])
        if leaks.keys() & {name, other} or _disorder(values, partner) < 3 * MAX_DISORDER:
            continue  # Two columns that are nearly one would pass at any price.
        if _gives(name, values, price.values + sign * partner, price.slack):
            innocent, leak = sorted(
                (other, name), key=lambda n: _suspicion(n, columns[n], price.amounts, target)
            )
            leaks[leak] = f"with {quote(innocent)} it gives the target"
    return leaks | _sum_leaks({n: v for n, v in rest.items() if n not in leaks}, price)


def _tells(column: Column, rows: Ints, price: _Price) -> bool:
    """Whether the greatest number in each text gives the price, or the texts are bands of it."""
    texts = [text_of(column.cells[row]) for row in rows.tolist()]

    def greatest(text: str) -> float:
        read = (max(parse_candidates(n).values(), default=0) for n in _NUMBER.findall(text[:200]))
        return max(read, default=np.nan)

    quoted = {text: greatest(text) for text in set(texts)}
    readings = [np.array([quoted[text] for text in texts])]
    if len(quoted) * MIN_BAND_PRICES <= len(np.unique(price.amounts)):
        readings.append(pd.Series(price.amounts).groupby(texts).transform("median").to_numpy())
    return any(_gives(column.name, values, price.values, price.slack) for values in readings)


def _gives(name: str, values: Floats, wanted: Floats, slack: float) -> bool:
    """The test: whether a column gives `wanted` to within `slack`. A zero counts as a blank."""
    known = np.isfinite(values + wanted) & (values != 0)
    values, wanted = values[known], wanted[known]
    if len(values) < max(MIN_ROWS, len(known) // 20) or not slack or not np.ptp(values):
        return False
    least = MIN_ASKING if says(name, "asking") else MIN_EXACT
    spread = _spread(wanted)
    for line in (values, np.log(values)) if (values > 0).all() else (values,):
        if spread <= 2 * slack or not (run := _spread(line)):
            continue
        for slope, sign in product({1.0, spread / run}, (1, -1)):
            errors = np.sort(wanted - sign * slope * line)
            is_near = _share_on_lines(errors, slack, 1) > max(least, MIN_NEAR)
            if is_near or _share_on_lines(errors, slack / 5, MAX_RATES) > least:
                return True
    counts = np.unique(values, return_counts=True)[1]
    others = len(values) - counts.max()
    if not ((len(counts) >= MIN_STEPS and 2 * others > len(values)) or says(name, "price")):
        return False
    # Few rows may fall into order by luck, so two more than are out of order count against them.
    misplaced = _disorder(values, np.round(wanted / slack)) * len(values) + 2
    return bool(misplaced <= MAX_DISORDER * others)


def _share_on_lines(errors: Floats, width: float, lines: int) -> float:
    """The share of some sorted errors that so many intervals of this width hold, less the two that
    each may hold by luck."""
    count, held = len(errors), 0
    for _ in range(lines):
        if (sizes := np.searchsorted(errors, errors + width) - np.arange(len(errors))).any():
            start = int(sizes.argmax())
            held += max(int(sizes[start]) - 2, 0)
            errors = np.delete(errors, slice(start, start + sizes[start]))
    return held / count


def _disorder(values: Floats, keys: Floats) -> float:
    """The least share of rows to take out, so that the values only rise with the keys, or only
    fall. Rows with equal keys may stand in any order."""
    known = np.isfinite(values + keys)
    values, keys, longest = values[known], keys[known], 0
    for signed in (values, -values):
        ends: list[float] = []  # The least value that ends a rising subsequence of each length.
        for value in signed[np.lexsort((signed, keys))].tolist():
            place = bisect_right(ends, value)
            ends[place : place + 1] = [value]
        longest = max(longest, len(ends))
    return 1 - longest / len(values) if len(values) else 1.0


def _likely_pairs(columns: Mapping[str, Floats], price: _Price) -> Iterator[tuple[str, str, int]]:
    """A column and another, whose product with the price (sign 1) or quotient (-1) it follows."""
    logs = {name: _log(values) for name, values in columns.items()}
    partners = [name for name, values in logs.items() if _spread(values) > 2 * price.slack]
    if not partners:
        return
    first, second = np.random.default_rng(0).integers(len(price.values), size=(2, SCREENED_PAIRS))

    def rises(rows: list[Floats]) -> Floats:
        return np.nan_to_num(np.sign([row[first] - row[second] for row in rows]))

    own = rises(list(columns.values()))
    for sign in (-1, 1):
        wanted = rises([price.values + sign * logs[name] for name in partners])
        agreement = np.abs(own @ wanted.T) / np.maximum(np.abs(own) @ np.abs(wanted).T, MIN_ROWS)
        for name, of_column in zip(columns, agreement, strict=True):
            for other in np.argsort(-of_column)[:MAX_PARTNERS].tolist():
                if of_column[other] > 0.5 and partners[other] != name:
                    yield name, partners[other], sign


def _suspicion(name: str, values: Floats, amounts: Floats, target: str) -> tuple[int, ...]:
    """Of two columns that give the price, the derived one is named as a rate, or is no price like
    an asking price, or is named for the price, or is less often round than an area is."""
    is_like_price = pd.Series(values).rank().corr(pd.Series(amounts).rank()) > 0.9
    of_price = {*words(name)} & {*WORDS["price"], *WORDS["derived_price"], *words(target)}
    return says(name, "rate"), not is_like_price, len(of_price), len(np.unique(values))


def _sum_leaks(columns: Mapping[str, Floats], price: _Price) -> dict[str, str]:
    """As the test, where the other column is a sum: the target is one, or a rate times one."""
    if signs := _summands(columns, price.amounts, price):
        how = f"the target is a sum or difference of {join_truncated(map(quote, signs))}"
        added = [name for name in signs if signs[name] > 0]
        return dict.fromkeys([name for name in signs if says(name, "rate")] or added, how)
    for name in (name for name in columns if says(name, "rate") and price.is_log):
        others = {other: values for other, values in columns.items() if other != name}
        rates = np.where(columns[name] > 1 / MAX_NUMBER, columns[name], np.nan)
        if signs := _summands(others, price.amounts / rates, price):
            sums = join_truncated(map(quote, signs))
            return {name: f"with a sum of {sums} it gives the target"}
    return {}


def _summands(columns: Mapping[str, Floats], total: Floats, price: _Price) -> dict[str, float]:
    """The columns that add up to a total, each with its sign; or none."""
    known = np.isfinite(total) & (total != 0)
    if not 2 <= len(columns) <= min(MAX_SUMMED_COLUMNS, known.sum() / 4):
        return {}
    values, total = np.nan_to_num(np.column_stack(list(columns.values()))[known]), total[known]
    standard = np.c_[values / safe_std(values), np.ones(len(values))]
    kept = np.ones(len(values), np.bool_)
    for _ in range(5):  # Least squares on the rows that fit best.
        slopes = np.linalg.lstsq(standard[kept], total[kept])[0]
        errors = np.abs(total - standard @ slopes)
        kept = errors <= np.quantile(errors, 0.55)
    signs = np.round(slopes[:-1] / safe_std(values))
    error = _mad(total - values @ signs) / (np.median(np.abs(total)) if price.is_log else 1)
    if np.abs(signs).max() != 1 or np.count_nonzero(signs) < 2 or error >= price.slack / 2:
        return {}
    return {name: sign for name, sign in zip(columns, signs.tolist(), strict=True) if sign}


def _is_relabelling(codes: Floats, classes: Floats) -> bool:
    """Whether a column's values and the classes correspond one to one."""
    if len(codes) < 3 * MIN_ROWS:
        return False
    values = np.nan_to_num(codes, nan=-np.pi)
    pairs = len(np.unique(values + 1j * classes))
    return pairs == len(np.unique(values)) == len(np.unique(classes))


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _mad(values: Floats) -> float:
    """The median distance from the median."""
    return float(np.median(np.abs(values - np.median(values))))


def _spread(values: Floats) -> float:
    """A standard deviation by the quartiles, which a few wild rows do not move."""
    return float(np.ptp(np.quantile(non_missing(values), [0.25, 0.75])) / 1.349)
