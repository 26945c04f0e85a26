"""Reads the target column: numbers or labels, and which rows have one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.text import format_number, format_rows, join_truncated, quote
from valuer.errors import InputError
from valuer.schemas.fields import (
    UNKNOWN_LEVEL,
    ColumnFormat,
    Declaration,
    Field,
    Kind,
    Target,
    level_finder,
    level_key,
)
from valuer.schemas.manifest import Method
from valuer.tables.cells import is_blank, text_of
from valuer.tables.conventions import collect_votes, infer_formats
from valuer.tables.numbers import currency_of, has_currency, parse_worded, read_numbers
from valuer.tables.table import ReadOptions, Table
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.intake.exclusions import Exclusions, Reason
from valuer_training.intake.notes import ambiguities, format_bad_cells, word_notes
from valuer_training.intake.profile import FEW_VALUES, category_levels
from valuer_training.intake.rules import Column
from valuer_training.intake.units import check_one_scale, multiplying_column, target_units
from valuer_training.intake.vocabulary import WORDS, says

MAX_CLASSES = 50
CAPPED_SHARE = 0.01  # So many rows at the very top of a continuous target mark a cap.


@dataclass(frozen=True)
class TargetColumn:
    """`amounts` has a number for each row of the table, which is NaN if there is none to read."""

    target: Target
    method: Method
    amounts: Floats
    notes: list[Note]
    units: Collection[str] = ()  # The columns that give its unit.


def read_amounts(
    excluded: Exclusions,
    target: Target,
    spec: Spec,
    options: ReadOptions,
    fields: Sequence[Field] = (),
) -> tuple[Floats, ColumnFormat]:
    """A known target's amounts in a table, and its format. Rows with none to use are excluded.

    `fields` are as in `read_target_column`.
    """
    table = excluded.table
    position = table.require(target.name, "the target")
    cells, column_format = table.columns[position], ColumnFormat()
    if not target.has_amounts:
        amounts = np.array(list(map(cache(level_finder(target.labels)), map(text_of, cells))))
        amounts[amounts == UNKNOWN_LEVEL], wanted = np.nan, "a known label"
    else:
        amounts, column_format = read_target_column(table, position, target, options, fields)
        wanted = "a number"
        if units := target.unit_column:
            amounts = (amounts * table.multipliers(units)).round(6)
            wanted = f"a number in a known {quote(units)}"
    missing = np.flatnonzero(np.isnan(amounts)).tolist()
    excluded.add((row for row in missing if is_blank(cells[row])), Reason.BLANK_TARGET)
    excluded.add(
        missing, Reason.UNREADABLE_TARGET, lambda r: format_bad_cells(table, position, [r], wanted)
    )
    least = -np.inf if spec.min_target is None else spec.min_target
    greatest = np.inf if spec.max_target is None else spec.max_target
    excluded.add(np.flatnonzero((amounts < least) | (amounts > greatest)), Reason.BEYOND_LIMITS)
    if not len(excluded.kept):
        why = " ".join(note.template for note in excluded.notes())
        raise InputError(f"No row has a usable {quote(target.name)}. {why}")
    return amounts, column_format


def read_target_column(
    table: Table, position: int, target: Target, options: ReadOptions, fields: Sequence[Field] = ()
) -> tuple[Floats, ColumnFormat]:
    """A column of amounts that are spelt as the target's, or else NaN; and its format.

    The columns of a model's `fields` may show that the file has another decimal mark than training.
    """
    by_name = {field.name: field for field in fields if field.kind == "number"}
    known = {p: by_name[name] for name, p in table.match(list(by_name)).items()}
    kinds: dict[int, Kind] = {position: "number"}
    votes = collect_votes(table, kinds, [position] * (target.words is not None))
    column_format = infer_formats(table, kinds, {**known, position: target}, options, votes)[
        position
    ]
    amounts = read_numbers(table.columns[position], column_format.decimal, target.words).values
    return amounts, column_format


def infer_target(excluded: Exclusions, spec: Spec, options: ReadOptions) -> TargetColumn:
    """Read the target as numbers or labels, and choose the method that suits it."""
    table = excluded.table
    position = table.require(spec.target, "the target")
    cells = [table.columns[position][row] for row in excluded.kept.tolist()]
    declared = spec.fields.get(spec.target, Declaration())
    column = Column("", cells, is_target=True)
    target = Target(name=spec.target, **declared.model_dump(include={"label", "unit", "decimal"}))
    if not column.counts:
        why = " ".join(note.template for note in excluded.notes())
        raise InputError(f"The target {quote(spec.target)} is blank in every row. {why}".rstrip())
    guessed = "category" if spec.target in spec.categorical else column.kind.role
    if (declared.kind or guessed) != "number":
        if not declared.kind and spec.target not in spec.categorical:
            _refuse_unread_money(table, position, column, spec)
        return _labelled(excluded, spec, target, category_levels(cells), options)
    units = target_units(table, excluded.kept.tolist(), spec)
    reading = {"words": column.shared_words, "unit_column": multiplying_column(units)}
    target = target.model_copy(update=reading)
    amounts, column_format = read_amounts(excluded, target, spec, options)
    target = target.model_copy(update={"decimal": column_format.decimal})
    notes = list(ambiguities(table, position, "number", column_format, options))
    notes += word_notes(table, position, amounts, target.words)
    present = amounts[excluded.kept]
    for name in units:
        if name == target.unit_column:
            text = f"Each {quote(spec.target)} is multiplied by its {quote(name)}. See [[ignore]]."
            notes.append(Note(text, Concern.NONE))
        else:
            of_rows = map(table.columns[table.require(name, "a unit")].__getitem__, excluded.kept)
            notes += check_one_scale(name, of_rows, present, spec.target)
    if spec.above is not None:
        cut = float(np.median(present)) if spec.above == "median" else spec.above
        target = target.model_copy(update={"labels": spec.labels, "above": cut})
        classes = (present > cut).astype(np.int64)
        return TargetColumn(
            _with_positive(target, classes, spec), "logistic", amounts, notes, units
        )
    binary = set(np.unique(present)) <= {0, 1} and spec.method == "auto" and not declared.kind
    if binary or spec.method == "logistic":
        labels = category_levels([table.columns[position][row] for row in excluded.kept.tolist()])
        return _labelled(excluded, spec, target, labels, options)
    if np.ptp(present) == 0:
        raise InputError(
            f"The target {quote(spec.target)} is {format_number(present[0])} in every row."
        )
    unit = target.unit or currency_of(next(iter(column.counts)))
    return TargetColumn(
        target.model_copy(update={"unit": unit}), spec.method, amounts, notes, units
    )


def with_limits(target: Target, amounts: Floats, spec: Spec, notes: list[Note]) -> Target:
    """A regression's target with the sign and the cap that the fitted amounts show."""
    if target.is_class:
        return target
    sign = "positive" if amounts.min() > 0 else "non_negative" if amounts.min() == 0 else "any"
    return target.model_copy(update={"sign": sign, "cap": _cap(amounts, spec, notes)})


def _refuse_unread_money(table: Table, position: int, column: Column, spec: Spec) -> None:
    """Prices that cannot be read must not become the labels of a classifier."""
    counts = column.counts
    amounts = [text for text in counts if any(map(str.isdigit, text))]
    money = sum(map(has_currency, amounts)) * 2 > len(counts) or says(spec.target, "price")
    money |= len(counts) > MAX_CLASSES and column.share(lambda text: text[0].isdigit()) > 0.5
    if money and len(amounts) * 2 > len(counts) > FEW_VALUES:
        dropped = column.shared_words or ()
        bad = next((text for text in amounts if not parse_worded(text, dropped)), amounts[0])
        row = [text_of(cell) for cell in table.columns[position]].index(bad)
        raise InputError(
            f"{format_bad_cells(table, position, [row], 'an amount that can be read')}. "
            "Write prices as numbers. If they are labels, use [[categorical]]."
        )


def _labelled(
    excluded: Exclusions, spec: Spec, target: Target, labels: tuple[str, ...], options: ReadOptions
) -> TargetColumn:
    name = quote(spec.target)
    limited = spec.min_target is not None or spec.max_target is not None
    if spec.method == "linear" or spec.above is not None or limited:
        raise InputError(f"The target {name} holds labels such as {quote(labels[0])}, not numbers.")
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"The target {name} has {len(labels):,} distinct values, such as {quote(labels[0])}, "
            f"and a classifier takes {MAX_CLASSES}. For two classes from a number, use [[above]]."
        )
    target = target.model_copy(update={"labels": labels})
    amounts, _ = read_amounts(excluded, target, spec, options)
    classes = amounts[excluded.kept].astype(np.int64)
    return TargetColumn(_with_positive(target, classes, spec), "logistic", amounts, [])


def _with_positive(target: Target, classes: Ints, spec: Spec) -> Target:
    counts = np.bincount(classes, minlength=len(target.labels))
    if np.count_nonzero(counts) < 2:
        only = quote(target.labels[counts.argmax()])
        raise InputError(
            f"The target {quote(target.name)} has one class only, {only}; two are needed."
        )
    keyed = {level_key(label): label for label in target.labels}
    if spec.positive is not None and (len(keyed) > 2 or level_key(spec.positive) not in keyed):
        known = join_truncated(map(quote, target.labels))
        raise InputError(f"[[positive]] names one of two labels. The labels here are {known}.")
    if len(keyed) > 2:
        return target
    preferred = [level_key(spec.positive)] if spec.positive is not None else WORDS["positive_label"]
    rarer = 1 if target.above is not None else int(counts[1] <= counts[0])
    positive = next((keyed[key] for key in preferred if key in keyed), target.labels[rarer])
    return target.model_copy(update={"positive": positive})


def _cap(amounts: Floats, spec: Spec, notes: list[Note]) -> float | None:
    values, counts = np.unique(amounts, return_counts=True)
    if spec.cap is not None and values[-1] <= spec.cap:
        return spec.cap
    if spec.cap is not None:
        above = f"The target reaches {format_number(values[-1])}"
        notes.append(Note(f"{above}, so the spec's `cap` is not used.", Concern.MEDIUM))
    if len(values) < 50:
        return None
    if counts[-1] < max(10, CAPPED_SHARE * len(amounts), 5 * np.mean(counts[-11:-1])):
        return None
    top = f"{format_rows(counts[-1])} share the top value, {format_number(values[-1])}"
    notes.append(Note(f"{top}: it is taken for a cap. See `cap` in [[spec]].", Concern.MEDIUM))
    return float(values[-1])
