"""Which spellings are one address, and how addresses are searched."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from valuer.base.packed import PackedTexts
from valuer.model.market.addresses import (
    joined_address,
    other_order,
    plain_address,
    street_and_number,
)
from valuer.model.market.word_index import WordIndex

NAMES = [
    ("0171-062", "5615 N 38TH ST"), ("0171-063", "5615 S 38TH ST"), ("0171-064", "5617 N 38TH ST"),
    ("0250-001", "12 Kinnickinnic Ave, Unit 4"), ("0250-002", "12 Kinnickinnic Ave, Unit 5"),
    ("", "rua das moças\t1219\tapto 304"), ("X9", ""),
]  # fmt: skip


@pytest.mark.parametrize(
    "spellings",
    [
        ("5615 N 38TH  ST", "5615 north 38th street", "5615 N. 38 St.", "5615 N Thirty-Eighth St"),
        ("2723 S WENTWORTH AV", "2723 South Wentworth Ave.", "2723 s wentworth avenue"),
        ("12 Oak Ct, Unit 4B", "12 Oak Court #4-b", "Apt. 4B, 12 Oak Ct", "12 oak ct apt # 04 B"),
        ("3815A W MC KINLEY BL", "3815-a West McKinley Boulevard", "3815 A w mckinley blvd"),
        ("9 NW 3RD AV", "9 N.W. Third Avenue", "9 Northwest 3 Ave", "9 north west 3rd ave"),
        ("rua das mocas\t1219\tapto 0304", "R. das Moças, nº 1219, Apartamento 304"),
        ("7 O BRIEN RD", "7 O'Brien Road", "7 obrien rd"),
        ("406 C'WEALTH CRES", "Blk 406 Commonwealth Crescent"),
        ("Hauptstraße 5a", "Haupt-Str. 5 A", "HAUPTSTRASSE 5A"),
    ],
)
def test_usual_spellings_are_one_address(spellings):
    assert len(set(map(plain_address, spellings))) == 1


def test_what_tells_two_homes_apart_is_kept():
    different = [
        "12 Oak St", "12 N Oak St", "12 S Oak St", "12 Soak St", "12 Oak Pl", "12 Oak Ct",
        "12 Oak Cir", "12A Oak St", "12 Oak St, Unit 4", "4 Oak St, Unit 12", "1 Oak St, Unit 24",
        "124 Oak St", "12-4 Oak St", "12 Rock Rd", "12 Flat Rock Rd", "12 3rd St", "1 23rd St",
        "rua a 5 sala 3", "rua a 5 apto 3", "12 Oak St, Springfield",
    ]  # fmt: skip
    assert len(set(map(plain_address, different))) == len(different)


def test_only_a_street_and_its_number_change_places():
    assert other_order(joined_address(["High  St", 12.0, "4"])).split() == ["12", "High", "St", "4"]
    assert [
        other_order(text) for text in ("12 High St", "12\t4\tHigh St", "Rose Court\tMill Rd")
    ] == [""] * 3


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("5615 south", 1), ("5617", 2), ("5615 n 38th st, Milwaukee, WI", 0), ("kinnick", 3),
        ("12 kinickinic av #5", 4), ("0171-063", 1), ("171063", 1), ("1710-63", 1), ("0250", 3),
        ("Mocas 1219", 5), ("x9", 6),
    ],
)  # fmt: skip
def test_a_search_puts_the_likeliest_first(query, first):
    assert WordIndex.of(NAMES).search(query, 3, NAMES.__getitem__)[0] == first


@pytest.mark.parametrize("query", ["", " - ", "9999 Nowhere Street"])
def test_a_search_offers_nothing_that_is_unlike_it(query):
    assert WordIndex.of(NAMES).search(query, 3, NAMES.__getitem__) == []


@given(st.lists(st.tuples(st.text(), st.text()), max_size=5), st.text())
def test_any_text_can_be_packed_indexed_and_sought(names, query):
    packed = PackedTexts.of(address for _, address in names)
    assert list(packed) == [packed[n] for n in range(len(names))] == [a for _, a in names]
    assert set(WordIndex.of(names).search(query, 3, names.__getitem__)) <= set(range(len(names)))


@pytest.mark.parametrize(
    ("address", "street", "number"),
    [
        ("5615 N 38TH  ST", "n38st", 5615),
        ("5615 north thirty-eighth street, Apt 4", "n38st", 5615),
        ("831-835 W Windlake Av", "wwindlakeav", 831),
        ("Flat 2, 12a High Road", "highrd", 12),
        ("123 5th Avenue NE", "5avne", 123),
        ("94 bis avenue Zola, Apt 6", "avzola", 94),
        ("7 Broadway 12", "broadway", 7),
        ("Hauptstraße 5", "hauptst", 5),
        ("rua 21 de abril\t100\tapto 3", "r21deabril", 100),
        ("The Old Rectory", "theoldrectory", 0),
        ("", "", 0),
    ],
)
def test_the_street_is_cut_from_an_address(address, street, number):
    assert street_and_number(address) == (street, number)
