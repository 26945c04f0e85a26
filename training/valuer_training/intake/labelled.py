"""Reads rows whose target is known by an existing schema, to test a model on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import format_rows, quote
from valuer.errors import InputError
from valuer.inference.directory import Names
from valuer.inference.inputs import Inputs
from valuer.inference.resolve import Resolver
from valuer.inference.table_inputs import (
    FieldColumns,
    identifiers_in,
    names_in,
    read_inputs,
    require_columns,
)
from valuer.model.features.ratios import ratio_positions, with_ratios
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Schema, Target
from valuer.schemas.options import Options
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import SCREENED, Exclusions, Reason
from valuer_training.intake.screening import is_sale_price, nominal_rows, rough_errors, wild_rows
from valuer_training.intake.target import read_amounts

FILLED_IN = Options(allow_missing=True)


@dataclass(frozen=True)
class Labelled:
    """The usable rows of a table. `excluded.kept` are their numbers in it."""

    inputs: Inputs
    sales: SalesTable
    excluded: Exclusions


def sales_in(
    table: Table,
    schema: Schema,
    values: Floats,
    amounts: Floats,
    shown: Sequence[str],
    names: Names | None = None,
) -> SalesTable:
    """A table's rows as sales, given the values of their fields and their targets. Their `names`
    are by default as the table has them."""
    raw_features = with_ratios(values, ratio_positions(schema))
    sales = SalesTable.of(schema, raw_features, amounts, *(names or names_in(table, schema)))
    texts = {name: identifiers_in(table, name) for name in shown}
    return replace(sales, deeds=identifiers_in(table, schema.deed), shown=texts)


def screened_sales(excluded: Exclusions, schema: Schema, amounts: Floats, spec: Spec) -> SalesTable:
    """The excluded rows that are sales, though not at market, each with its reason."""
    rows = [row for row, reason in sorted(excluded.reasons.items()) if reason in SCREENED]
    formats = {field.name: field for field in schema.fields}
    read = read_inputs(excluded.table.take(rows), schema, formats, FILLED_IN)
    rows = [rows[row] for row in read.good.tolist()]
    sales = sales_in(
        excluded.table.take(rows), schema, read.inputs.values, amounts[rows], spec.show
    )
    return sales.excluding(dict(enumerate(map(excluded.reasons.__getitem__, rows))))


def read_labelled(
    table: Table,
    schema: Schema,
    spec: Spec,
    options: ReadOptions,
    resolver: Resolver | None = None,
) -> Labelled:
    """No sale is screened out, but by the spec's `keep`. A blank cell is filled from the record, if
    a `resolver` finds one, and else as in training."""
    table = table.with_derived(schema)
    excluded = Exclusions(table)
    require_columns(table, schema, resolver, allow_missing=False, advising=False)
    excluded.keep_only(spec.keep)
    amounts, _ = read_amounts(excluded, schema.target, spec, options, schema.fields)
    columns = FieldColumns(table, schema)
    formats = columns.formats(table, options, columns.votes(table))
    has_all = all(field.optional or field.name in formats for field in schema.fields)
    filling = Options(allow_missing=has_all)
    read = read_inputs(table, schema, formats, filling, resolver, advising=False)
    excluded.add(read.errors, Reason.UNSCORABLE, read.errors.__getitem__)
    if not len(excluded.kept):
        raise InputError(f"No row can be scored. {' '.join(n.template for n in excluded.notes())}")
    inputs = read.inputs.take(np.searchsorted(read.good, excluded.kept))._replace(warnings={})
    names = inputs.names
    if resolver:
        names = resolver.directory.recorded_names(names, inputs.subjects)
    usable, amounts = table.take(excluded.kept.tolist()), amounts[excluded.kept]
    sales = sales_in(usable, schema, inputs.values, amounts, spec.show, names)
    return Labelled(inputs, sales, excluded)


def absence_notes(table: Table, target: Target, spec: Spec) -> list[str]:
    """A sentence for each column that a table lacks, of those that pick the sales or give their
    unit."""
    assumed = dict.fromkeys(spec.keep, "every sale is taken to be one that is kept")
    if target.unit_column:
        assumed[target.unit_column] = f"each {quote(target.name)} is taken to be the whole amount"
    lacking = (name for name in assumed if not table.match([name]))
    return [f"The table has no column {quote(name)}, so {assumed[name]}." for name in lacking]


def read_test_rows(
    table: Table,
    training: Dataset,
    spec: Spec,
    options: ReadOptions,
    notes: list[Note],
    resolver: Resolver | None = None,
) -> tuple[Dataset, Ints | None]:
    """A test file's rows; and, if some are plainly not at market, the numbers of the others.

    A property that training has is tested only on a later sale. Any other would flatter the model.
    """
    schema = training.schema
    labelled = read_labelled(table, schema, spec, options, resolver)
    remarks, sales = [note.template for note in labelled.excluded.notes()], labelled.sales
    remarks += absence_notes(table, schema.target, spec)
    properties = training.sales.joined(sales).properties[len(training) :]
    properties[properties > training.sales.properties.max()] = NO_PROPERTY
    test = Dataset(schema, replace(sales, properties=properties), np.arange(len(sales)))
    latest = np.full(training.sales.properties.max() + 2, -np.inf)  # The last is for NO_PROPERTY.
    np.maximum.at(latest, training.sales.properties, training.inputs.days)
    fresh = np.flatnonzero(test.inputs.days > latest[properties])
    if not len(fresh):
        remarks.append(
            "Every tested property is in the training rows too, so the scores flatter it."
        )
    elif len(fresh) < len(test):
        untested = format_rows(len(test) - len(fresh))
        remarks.append(f"Did not test {untested} of properties that are in training too.")
        test = test.take(fresh)
    notes += [Note(f"Test file: {text}", Concern.MEDIUM) for text in remarks]
    if spec.keep_all_sales or schema.target.is_class or not is_sale_price(spec.target, test.target):
        return test, None
    market = np.delete(np.arange(len(test)), nominal_rows(test.target))
    sold = test.take(market)
    market = np.delete(market, wild_rows(sold, *rough_errors(sold)))
    return test, market if len(market) < len(test) else None
