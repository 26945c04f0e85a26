"""The ordered rules that give one column its role. The first that matches wins."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, get_args

from valuer.model.market.identity import is_row_number
from valuer.schemas.fields import Kind
from valuer.tables.dates import compact_month, period_date
from valuer.tables.points import parse_point
from valuer_training.data.events import ColumnRole, Role
from valuer_training.data.spec import Spec
from valuer_training.intake.people import holds_people
from valuer_training.intake.profile import FEW_VALUES, NEARLY_ALL, ColumnProfile
from valuer_training.intake.vocabulary import (
    ends_with,
    other_words,
    says,
    says_code,
    says_sale_code,
    spaced_digits,
    words,
)

MOSTLY_UNIQUE, OFTEN_UNIQUE = 0.9, 0.5
MAX_ROWS_OF_A_DEED = 20  # On average, in a register that has a row for each parcel.
MAX_SALE_CODES = 60
MAX_PROSE_LEVELS = 100  # Fewer texts that often repeat are categories, however long.
ASKED, CONTACTS = "as asked", "it holds e-mail addresses, telephone numbers or links"
PEOPLE = "it may name people or where they live, which is never stored"

_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|(https?://|www\.)\S+|(\+\d|\(\d{2,4}\))[\d\s().-]{7,}")
_SENTENCE = re.compile(r"(?: [a-zà-ÿа-я]{1,30},?){5} ")  # Five words in a row in lower case.
_FINE_DIGITS = re.compile(r"\.\d{3}|\d{5}")
_PHONE = re.compile(r"[+(\d][\d\s()./-]{6,}")


class Column(ColumnProfile):
    """A column's profile, with its kind by the cells."""

    @cached_property
    def kind(self) -> ColumnRole:
        """Number, date or category, whatever use the column may be."""
        return next(rule.applied(self) for rule in KIND_RULES if rule.test(self))

    @cached_property
    def could_identify(self) -> bool:
        """Whether it is neither dates nor measurements."""
        if self.kind.role != Role.NUMBER:
            return self.kind.role != Role.DATE
        fractions = (_FRACTION.fullmatch(text.strip()) for text in self.counts)
        return not says(self.name, "measure") and not any(fractions)

    @property
    def could_number_deeds(self) -> bool:
        """Whether it has as many different texts as a register has deeds."""
        return len(self.counts) >= max(10, self.filled / MAX_ROWS_OF_A_DEED)


class Rule(NamedTuple):
    role: Role
    reason: str  # As it is printed. `{0}` stands for the column.
    test: Callable[[Column], object]

    def applied(self, column: Column) -> ColumnRole:
        """The role that this rule gives a column."""
        return ColumnRole(column.name, self.role, self.reason.format(column))


def _holds_contacts(c: Column) -> bool:
    return c.share((_PHONE if says(c.name, "phone") else _CONTACT).fullmatch) > 0.5


def holds_points(c: Column) -> bool:
    """Whether most cells are places, and not mere pairs such as `1.5, 2.5`."""
    return c.share(lambda text: parse_point(text) and _FINE_DIGITS.search(text)) > 0.5


def _holds_prose(c: Column) -> bool:
    if len(c.counts) <= MAX_PROSE_LEVELS and (c.filled < 20 or c.distinct < OFTEN_UNIQUE):
        return False
    if says(c.name, "prose") and c.distinct > 1 / 4:
        return c.kind.role == Role.CATEGORY
    names_a_place = says(c.name, "address", "street", "district", "identifier", "property")
    return not names_a_place and c.share(lambda t: len(t) > 120 or _SENTENCE.search(t)) > 0.5


def _cites_a_deed(c: Column) -> bool:
    name = spaced_digits(c.name)
    others = other_words(name, "deed_book", "of_deed_book")
    return says(name, "deed_book") and all(map(str.isdecimal, others)) and c.levels > FEW_VALUES


def _numbers_rows(c: Column) -> bool:
    is_serial = c.distinct == 1 and is_row_number([text.strip() for text in c.counts])
    return is_serial and c.kind.role != Role.DATE


def _named_as_identifier(c: Column) -> bool:
    named = words(c.name)
    as_key = says(" ".join([*named[:1], *named[-1:]]), "identifier") and c.distinct > 1 / 4
    as_address = ends_with(c.name, "address") and c.distinct > 1 / 8
    counts = ends_with(c.name, "counter") or (len(named) == 1 and says(c.name, "row_index"))
    as_counter = counts and c.distinct >= MOSTLY_UNIQUE and c.filled >= 10
    return (as_key or as_address or as_counter) and c.could_identify


def _named_as_deed(c: Column) -> bool:
    named = says_code(c.name) and says(c.name, "sale")
    named = named and not other_words(c.name, "identifier", "counter", "sale")
    return named and c.could_number_deeds and c.could_identify


def _rarely_repeats(c: Column) -> bool:
    """A property that is sold again repeats, so fewer rows need be distinct if there are many."""
    least = OFTEN_UNIQUE if c.filled >= 2_000 or says(c.name, "property") else MOSTLY_UNIQUE
    return c.filled >= 20 and c.distinct >= least and c.could_identify


def _has_rare_texts(c: Column) -> bool:
    return _rarely_repeats(c) and c.kind.role == Role.CATEGORY and not says(c.name, "postcode")


def _has_rare_long_numbers(c: Column) -> bool:
    digits = 6 if says(c.name, "property") else 10
    return _rarely_repeats(c) and c.share(lambda t: t.isdecimal() and len(t) >= digits) > 0.95


def _has_periods(c: Column) -> bool:
    return c.numbers <= 0.5 and not says_code(c.name) and c.share(period_date) > 0.9


def _has_day_numbers(c: Column) -> bool:
    named = words(c.name) and not other_words(c.name, "sale", "date", "joining")
    return bool(named) and c.has_day_numbers


def _has_compact_months(c: Column) -> bool:
    named = says(c.name, "sale", "date", "period", "month") and not says(c.name, "price")
    many = len(c.counts) > FEW_VALUES and not says(c.name, "postcode", "identifier", "counter")
    return (named or many) and c.share(compact_month) > NEARLY_ALL


def _has_compact_days(c: Column) -> bool:
    named = says(c.name, "date") or not other_words(c.name, "sale", "day", "joining")
    return named and bool(words(c.name) and c.digit_pattern)


def _has_worded_numbers(c: Column) -> bool:
    return c.numbers <= 0.5 and not says(c.name, "address") and c.has_worded_numbers()


def _has_sale_codes(c: Column) -> bool:
    return says_sale_code(c.name) and c.levels <= MAX_SALE_CODES and c.share(str.isdecimal) == 1


def _has_padded_codes(c: Column) -> bool:
    return c.has_leading_zeros() and not says(c.name, "zero_padded")


# These guess that a column is not to be fitted. A list of `features` that names it overrules them.
UNFITTED_RULES = (
    Rule(Role.LEFT_OUT, "it is all blank", lambda c: not c.counts),
    Rule(Role.LEFT_OUT, "it is constant", lambda c: c.is_constant),
    Rule(Role.LEFT_OUT, "it has no name", lambda c: not c.name.strip()),
    Rule(Role.LEFT_OUT, CONTACTS, _holds_contacts),
    Rule(Role.LEFT_OUT, PEOPLE, holds_people),
    Rule(Role.LEFT_OUT, "it holds both coordinates", holds_points),
    Rule(Role.LEFT_OUT, "it is free text", _holds_prose),
    Rule(Role.LEFT_OUT, "it says where the deed is recorded", _cites_a_deed),
    Rule(Role.IDENTIFIER, "it numbers the rows", _numbers_rows),
    Rule(Role.IDENTIFIER, "its name says so, and few rows share a value", _named_as_identifier),
    Rule(Role.IDENTIFIER, "its name says so", _named_as_deed),
    Rule(Role.IDENTIFIER, "few rows share a text", _has_rare_texts),
    Rule(Role.IDENTIFIER, "few rows share a long number", _has_rare_long_numbers),
)
KIND_RULES = (
    Rule(Role.DATE, "its cells are dates", lambda c: c.dates == 1 or c.numbers <= 0.5 < c.dates),
    Rule(Role.DATE, "its cells are months or quarters", _has_periods),
    Rule(
        Role.DATE,
        "its name says so, and its cells are a spreadsheet's day numbers",
        _has_day_numbers,
    ),
    Rule(Role.DATE, "its cells are months such as 201705", _has_compact_months),
    Rule(Role.DATE, "its name says so, and its digits fit {0.digit_pattern}", _has_compact_days),
    Rule(
        Role.CATEGORY,
        "it holds codes of digits and letters",
        lambda c: c.numbers < 1 and not c.is_target and c.has_codes(),
    ),
    Rule(Role.NUMBER, "its cells are numbers with words, or ranges", _has_worded_numbers),
    Rule(Role.CATEGORY, "{0.levels:,} distinct texts", lambda c: c.numbers <= 0.5),
    Rule(
        Role.CATEGORY,
        "its few numbers stand among words",
        lambda c: not c.is_target and c.has_named_levels(),
    ),
    Rule(Role.CATEGORY, "its name says that it holds a sale's code", _has_sale_codes),
    Rule(Role.CATEGORY, "its name says that it is a postcode", lambda c: says(c.name, "postcode")),
    Rule(Role.CATEGORY, "its leading zeros mark codes", _has_padded_codes),
    Rule(Role.NUMBER, "its cells are numbers", lambda c: c.numbers == 1),
    Rule(Role.NUMBER, "most cells are numbers", lambda c: True),
)


def rules_for(
    spec: Spec, date_parts: Collection[str], units: Collection[str], results: Collection[str]
) -> list[Rule]:
    """Every rule in order: what the spec asks for, then UNFITTED_RULES, then KIND_RULES.

    `units` are the columns that say what the target is counted in, and `results` those that an
    earlier scoring added.
    """

    def among(*names: str | None) -> Callable[[Column], bool]:
        return lambda c: c.name in names

    kinds = {name: declared.kind for name, declared in spec.fields.items() if declared.kind}
    kinds |= dict.fromkeys(filter(None, [*spec.categorical, spec.strata]), "category")
    kinds = {name: kind for name, kind in kinds.items() if name in (spec.features or [name])}
    joined = " and ".join(date_parts).replace("{", "{{").replace("}", "}}")
    return [
        Rule(Role.NUMBER, ASKED, among(spec.latitude, spec.longitude, spec.x, spec.y)),
        Rule(Role.DATE, f"made of {joined}" if joined else ASKED, among(spec.date)),
        Rule(Role.DATE_PART, "it is part of the sale date", among(*date_parts)),
        Rule(Role.LEFT_OUT, ASKED, among(*spec.ignore)),
        Rule(Role.SHOWN, "as asked: carried for comparables, not fitted", among(*spec.show)),
        Rule(Role.LEFT_OUT, "it picks the sales; see [[keep]]", among(*spec.keep)),
        Rule(Role.LEFT_OUT, "it gives the target's unit", among(*units)),
        Rule(Role.IDENTIFIER, ASKED, among(*{spec.id} - {*spec.features})),
        *(
            Rule(Role(k), ASKED, among(*(n for n in kinds if kinds[n] == k)))
            for k in get_args(Kind)
        ),
        Rule(Role.LEFT_OUT, "it is a result of scoring", among(*{*results} - {*spec.features})),
        *UNFITTED_RULES,
        Rule(
            Role.LEFT_OUT,
            "it is not in [[features]]",
            lambda c: spec.features and c.name not in spec.features,
        ),
        *KIND_RULES,
    ]


def first_match(column: Column, rules: Sequence[Rule], listed: Collection[str]) -> ColumnRole:
    """A column's role. One that is `listed` in the features is fitted, whatever was guessed."""
    rule = next(rule for rule in rules if rule.test(column))
    if column.name in listed and rule in UNFITTED_RULES:
        return replace(column.kind, reason=f"kept as asked, though {rule.reason}")
    return rule.applied(column)
