"""What is settled about a book before any row is valued: its date, its columns and its groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from valuer.base.arrays import Bools
from valuer.base.text import iso_date, quote
from valuer.errors import InputError
from valuer.evaluation.groups import usual_fields
from valuer.inference.predictor import Predictor
from valuer.revaluation.grouping import GroupRule, group_rule, usual_values
from valuer.schemas.fields import Field, Schema
from valuer.schemas.options import Options
from valuer.schemas.results import ModelVersion
from valuer.schemas.revaluation import BookOptions
from valuer.tables.numbers import decimal_votes, read_numbers
from valuer.tables.table import Table

MIN_GROUPED_ERROR = 1_000  # A model that errs by so much has amounts with thousands to group.


@dataclass(frozen=True)
class Book:
    """Columns are named as the table spells them."""

    model: ModelVersion
    schema: Schema
    as_of: date | None
    asked: BookOptions
    previous: str | None
    loan: str | None
    rules: Sequence[GroupRule]  # Those asked for, or else of the model's district and kind.
    amounts: Sequence[Field]  # The columns that are read as numbers, though they are no fields.
    naming: Sequence[str]  # The columns by which a reader knows a row.
    is_building: Bools  # By entry of the model's register.
    about: str  # The model, and how wrong it was.
    notes: Sequence[str]

    @property
    def columns(self) -> list[str | None]:
        """The book's own columns that the summary reads."""
        return [self.previous, self.loan, *(rule.column for rule in self.rules)]


def at_one_date(predictor: Predictor, options: Options) -> Options:
    """The options with one valuation date for every row: by default the model's latest."""
    schema = predictor.schema
    if schema.target.is_class:
        raise InputError(f"{predictor.name} picks a class, and a revaluation needs amounts.")
    if options.as_of or schema.date_position is None:
        return options
    latest = date.fromordinal(int(schema.fields[schema.date_position].high or 1))
    return options.model_copy(update={"as_of": latest})


def open_book(predictor: Predictor, options: Options, asked: BookOptions, first: Table) -> Book:
    """Find what was asked for in a book's `first` rows, or raise InputError."""
    schema, register = predictor.schema, predictor.artifact.register
    previous, loan = (
        first.names[first.require(name, purpose)] if name else None
        for name, purpose in ((asked.previous, "the previous value"), (asked.loan, "the loan"))
    )
    by = asked.by or [field.name for field in usual_fields(schema, usual_values(predictor))]
    money = [*filter(None, [previous, loan])]
    rules = [group_rule(name, predictor, first, money) for name in dict.fromkeys(by)]
    ranged = [rule.column for rule in rules if rule.column and rule.ranges and not rule.field]
    amounts = [_amount(predictor, first, name) for name in dict.fromkeys(money)]
    amounts += [Field(name=name, kind="number") for name in ranged if name not in money]
    named = sorted(first.match([*schema.naming_columns, "reference"]).values())
    leads = first.names[0] not in money and 0 not in first.match(list(schema.positions)).values()
    naming = [first.names[position] for position in dict.fromkeys([0] * leads + named)]
    return Book(
        ModelVersion(name=predictor.name, version=predictor.version), schema, options.as_of, asked,
        previous, loan, rules, amounts, naming,
        register.is_building if register else np.zeros(0, np.bool_), _about(predictor),
        list(_date_notes(schema, options.as_of, first)),
    )  # fmt: skip


def _amount(predictor: Predictor, first: Table, name: str) -> Field:
    """A column of money. It is read with multipliers, as in 170K, if most of its cells need that.

    Beside prices in the thousands, both 250.000 and 250,000 are a quarter of a million.
    """
    cells, target = first.columns[first.require(name, "an amount")], predictor.schema.target
    votes, decimal, words = decimal_votes(cells, worded=False), target.decimal, target.words
    if votes.ambiguous and predictor.manifest.test["mae"] > MIN_GROUPED_ERROR:
        decimal = "," if "." in votes.ambiguous else "."
    plain, worded = (
        np.isfinite(read_numbers(cells, votes.shown or decimal, each).values).sum()
        for each in (words, words or ())
    )
    return Field(
        name=name, kind="number", decimal=decimal, words=() if worded > 2 * plain else words
    )


def _about(predictor: Predictor) -> str:
    test = predictor.manifest.test
    about = f"Estimates by version {predictor.version} of the model {predictor.name}."
    if test["median_ratio"] is None:
        return about
    return f"{about} When it was tested, half were within {test['median_ape']:.1%} of the price."


def _date_notes(schema: Schema, as_of: date | None, first: Table) -> Iterator[str]:
    if not as_of or schema.date_position is None:
        return
    if first.match([str(schema.date), *schema.date_parts]):
        yield f"Every row is valued at {as_of}. Its own {quote(schema.date)} is not used."
        for name in first.match([field.name for field in schema.fields if field.yearly_change]):
            yield (
                f"{quote(name)} counts years, and is taken to hold at {as_of}. If it is as at the "
                "purchase, bring it up to date, or leave it out to use the records."
            )
    if as_of.toordinal() > (last := schema.fields[schema.date_position].high or 1):
        yield f"The model's last sale is of {iso_date(last)}. It knows no later market."
