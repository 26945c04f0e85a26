"""Numbers and dates that come with words, as listings in many languages have them."""

import numpy as np
import pytest

from tests.support.intake import TOWN, cycled, field, notes, prepared, role
from valuer.errors import InputError
from valuer.tables.numbers import parse_worded

PLAIN = TOWN[["area", "kind", "price"]]


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("1億920万円", 109_200_000),
        ("3千万円", 30_000_000),
        ("3万5000円", 35_000),
        ("2억 5,000만원", 250_000_000),
        ("1 Cr 20 Lac", 12_000_000),
        ("327 mil", 327_000),
        ("1 millón 200 mil", 1_200_000),
        ("2 mil millones", 2e9),
        ("5.9 mil. Kč", 5_900_000),
        ("R$ 1.2 mi", 1_200_000),
        ("850 тыс. ₽", 850_000),
        ("Rp 699 Jt", 699e6),
        ("Rp 1.17 M", 1.17e9),
        ("750 juta", 750e6),
        ("9000万円〜1億1000万円", 100_000_000),
        ("1.2 - 1.4 M", 1_300_000),
        ("3 412 kr/m²", 3_412),
        ("74.5㎡", 74.5),
        ("2억 5000", None),  # The 만 is left unsaid.
        ("20 Lac 1 Cr", None),
        ("2 mi", None),
        ("12/A", None),
    ],
)
def test_an_amount_in_words(text, amount):
    assert parse_worded(text, ()).get(".") == pytest.approx(amount)


def test_a_word_that_a_stored_model_dropped_still_multiplies_nothing():
    assert parse_worded("327 mil", ("mil",))["."] == 327


@pytest.mark.parametrize(
    "spelling",
    [
        lambda p: f"{p // 10**5}億{p % 10**5 // 10}万円".removeprefix("0億"),
        lambda p: f"{p / 10**3:g} millones" if p > 4e5 else f"{p} mil",
    ],
)
def test_every_price_with_mixed_multipliers_is_fitted(spelling):
    done = prepared(PLAIN.assign(price=PLAIN.price.map(spelling)))
    assert done.data.target == pytest.approx(PLAIN.price * 1_000)


@pytest.mark.parametrize(
    ("word", "told"), [("mil", "a thousand or a million"), ("grand", "was dropped")]
)
def test_a_doubtful_word_after_a_price_is_noted(word, told):
    done = prepared(PLAIN.assign(price=[f"{price // 1000} {word}" for price in PLAIN.price]))
    assert f'"{word}" ' in notes(done)
    assert told in notes(done)


def test_amounts_that_cannot_be_read_are_no_classes():
    table = PLAIN.assign(price=[f"{p // 10**5}억 {p % 10**5 // 10:,}" for p in PLAIN.price])
    with pytest.raises(InputError, match="is not an amount that can be read"):
        prepared(table.rename(columns={"price": "매매가"}), target="매매가")


def test_too_few_prices_are_blamed_on_the_cells_that_were_lost():
    prices = [str(p) if row % 5 else f"{p} or {p + 1}" for row, p in enumerate(PLAIN.price[:35])]
    with pytest.raises(InputError, match=r'there are 28\. Left out 7 rows.*"\d+ or \d+"'):
        prepared(PLAIN[:35].assign(price=prices))


@pytest.mark.parametrize("form", ["建面{}㎡", "ca. {} m²", "approx {} sqft", "{} кв.м", "{} €/mo"])
def test_words_round_a_measure(form):
    done = prepared(PLAIN.assign(area=PLAIN.area.map(form.format)))
    assert done.data.raw_features[:, 0] == pytest.approx(PLAIN.area)


@pytest.mark.parametrize("form", ["Zone {}", "Block {}A", "Ward {} N"])
def test_a_word_before_a_bare_number_makes_a_label(form):
    done = prepared(PLAIN.assign(place=cycled(*map(form.format, range(1, 21)))))
    assert role(done, "place") == "category"


@pytest.mark.parametrize(
    ("cells", "word", "share"),
    [
        (TOWN.area.map("{}平米".format), "暂无数据", 0.3),
        (TOWN.rooms.map("{} pokoje".format), "brak", 0.3),
        (TOWN.area.map("築{:.0f}年".format), "新築", 0.25),
        (TOWN.area.astype(str), "ask the agent", 0.7),
        (TOWN.sold[::-1].to_numpy(), "pending", 0.55),
    ],
)
def test_one_word_among_numbers_or_dates_is_a_blank(cells, word, share):
    is_blank = np.random.default_rng(0).random(len(TOWN)) < share
    done = prepared(TOWN[["sold", "kind", "price"]].assign(x=np.where(is_blank, word, cells)))
    assert field(done, "x").kind != "category"
    assert (field(done, "x").optional, field(done, "x").blanks) == (True, (word,))


@pytest.mark.parametrize(
    "levels",
    [
        ("0", "0", "0", "0", "Oak", "Tile", "Slate"),
        ("0", "0", "Oak"),
        ("Studio", "1 bed", "2 bed", "3 bed", "4 bed"),
    ],
)
def test_words_among_few_numbers_are_levels(levels):
    assert set(field(prepared(PLAIN.assign(x=cycled(*levels))), "x").levels) == set(levels)
