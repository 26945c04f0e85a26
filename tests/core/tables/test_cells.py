"""Numbers and dates as people write them."""

import csv
import io
from datetime import date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from valuer.schemas.fields import level_key
from valuer.tables.dates import order_votes, read_dates
from valuer.tables.formats.reading import read_chunks
from valuer.tables.formats.writing import csv_text
from valuer.tables.numbers import decimal_votes, parse_candidates, read_numbers
from valuer.tables.table import Expected, ReadOptions, Table


def numbers(*cells):
    return read_numbers(cells, decimal_votes(cells).shown)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$344,700", 344_700), ("344 700 zł", 344_700), ("€ 79,500.00", 79_500),
        ("1.250.000,50", 1_250_000.5), ("1'250'000", 1_250_000), ("12,5", 12.5), ("(40)", -40),
        ("−3.5", -3.5), ("1e3", 1_000), ("12,34,567", 1_234_567), ("344\u00a0700", 344_700),
    ],
)  # fmt: skip
def test_dressed_numbers(text, value):
    assert numbers(text).values[0] == value


@pytest.mark.parametrize(
    "text", ["call us", "1_000", "inf", "1e999", "3-4", "1 2", "1,2,3", "0x10"]
)
def test_words_are_not_numbers(text):
    assert numbers("1", text).unparsed.tolist() == [False, True]


def test_one_cell_settles_its_column():
    assert numbers("1,250", "3,5").values.tolist() == [1.25, 3.5]
    assert numbers("1,250", "1,000,000").values.tolist() == [1_250, 1e6]
    votes = decimal_votes(["1,250", "7"])
    assert (votes.shown, votes.ambiguous) == (None, "1,250")


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_any_amount_survives_any_convention(cents, marks):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents]
    assert numbers(*cells).values.tolist() == [c / 100 for c in cents]


@given(st.lists(st.text()))
def test_no_text_raises(cells):
    assert len(numbers(*cells).values) == len(read_dates(cells, None).values) == len(cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2014-10-13", "20141013T000000", "13/10/2014", "10/13/2014", "13 Oct 2014", "13.10.14",
        "October 13, 2014", "2014-10-13 09:30:00", datetime(2014, 10, 13, 9), "41925",
    ],
)  # fmt: skip
def test_dates(cell):
    assert read_dates([cell], order_votes([cell]).shown).values[0] == date(2014, 10, 13).toordinal()


def test_a_date_against_its_columns_order_is_not_silently_swapped():
    cells = ["13/10/2014", "14/10/2014", "01/02/2014", "31/02/2014"]
    read = read_dates(cells, order_votes(cells).shown)
    assert read.values[2] == date(2014, 2, 1).toordinal()
    assert read.unparsed.tolist() == [False, False, False, True]


@given(st.text(st.characters(categories=["L", "S"]), min_size=1), st.sampled_from([1, 300]))
@example("_部屋", 300)
def test_utf_8_is_never_taken_for_another_encoding(name, rows):
    file = io.BytesIO((f"price,the {name}\n" + "1,<b>$x^$</b>\n" * rows).encode())
    [table] = read_chunks(file, Expected(["price"]), ReadOptions())
    assert table.names == ("price", f"the {name}")


@given(
    st.lists(st.tuples(*[st.text('ab ,"\r\n;é').map("x".__add__) | st.just("")] * 2), min_size=1)
)
def test_written_text_is_read_back_by_the_standard_library(rows):
    table = Table(("a,", 'b"'), list(zip(*rows, strict=True)), range(len(rows)))
    written = io.StringIO("".join(csv_text([table])), newline="")
    assert list(map(tuple, csv.reader(written))) == [table.names, *rows]


def test_other_ways_to_type_the_same_characters():
    assert parse_candidates("８５．１") == {".": 85.1}
    spellings = ["Müller", "Mu\u0308ller", "ＭÜＬＬＥＲ", " müller."]
    assert set(map(level_key, spellings)) == {"müller"}
