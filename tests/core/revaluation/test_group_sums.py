import numpy as np
import pandas as pd
import pytest

from valuer.errors import InputError
from valuer.revaluation.group_sums import EXACT_CHANGES, MAX_GROUPS, GroupSums
from valuer.revaluation.grouping import Membership


def summed(rows, parts=1):
    """Random rows, and their sums as made in so many parts of small chunks."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"group": random.choice([*"abc"], rows), "change": random.normal(0.1, 0.2, rows)}
    )
    table.loc[(table.group == "c") | (table.index % 7 == 0), "change"] = np.nan
    whole = GroupSums("group", 1)
    for part in np.array_split(np.arange(rows), parts):
        of_part = GroupSums("group", 1)
        for chunk in map(table.take, np.array_split(part, len(part) // 20_000 + 3)):
            of_part.add(
                Membership.of(chunk.group.tolist()),
                np.ones((1, len(chunk))),
                chunk.change.to_numpy(),
            )
        whole.merge(of_part)
    return table.groupby("group").change, whole


@pytest.mark.parametrize(
    ("rows", "error"), [(1_000, 1e-12), (1_001, 1e-12), (5 * EXACT_CHANGES, 3e-4)]
)
def test_the_medians_are_those_of_pandas_however_the_rows_are_divided(rows, error):
    (changes, one), (_, several) = summed(rows), summed(rows, 7)
    assert one.sums[:, 0].tolist() == changes.size()[one.names].tolist()
    expected = changes.median()[one.names].tolist()
    assert one.median_changes() == pytest.approx(expected, abs=error, nan_ok=True)
    np.testing.assert_array_equal(several.median_changes(), one.median_changes())


def test_many_rows_are_not_kept():
    _, sums = summed(5 * EXACT_CHANGES)
    assert sum(len(groups) for groups, _, _ in sums._changes) < EXACT_CHANGES / 2 + 20_000


def test_a_column_of_identifiers_is_refused():
    names = Membership.of([f"L{n}" for n in range(MAX_GROUPS + 1)])
    with pytest.raises(InputError, match='"loan" has over 10,000 values'):
        GroupSums("loan", 0).add(names, np.zeros((0, 1)), np.zeros(MAX_GROUPS + 1))
