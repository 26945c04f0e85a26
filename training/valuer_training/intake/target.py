"""Reads the target column: numbers or labels, and which rows have one."""

from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints
from valuer.errors import InputError, listing, quote
from valuer.manifest import Method
from valuer.schema import Convention, Declaration, Target, level_key
from valuer.tables.cells import is_blank, text_of
from valuer.tables.conventions import settle
from valuer.tables.numbers import read_numbers
from valuer.tables.table import ReadOptions, Table
from valuer.wording import figure
from valuer_training.intake.kinds import guess_kind, spellings
from valuer_training.intake.notes import doubts, offenders, rows
from valuer_training.spec import Spec

MOST_CLASSES = 50
ABSURD_RATIO = 50  # A price this many times below or above the median is probably no market sale.
ABSURD_SHARE = 0.05  # If more rows than this are, the target is just widely spread.
CAPPED_SHARE = 0.01  # So many rows at the very top of a continuous target mark a cap.

_POSITIVE = ("1", "yes", "true", "above")


@dataclass(frozen=True)
class TargetColumn:
    """`amounts` is NaN in each row that is to be left out."""

    target: Target
    method: Method
    amounts: Floats
    notes: list[str]


def read_amounts(
    table: Table, target: Target, options: ReadOptions
) -> tuple[Floats, Convention, list[str]]:
    """A known target's amounts in a table, its convention there, and notes on rows without one."""
    position = table.require(target.name, "the target")
    cells, convention = table.columns[position], Convention()
    if target.labels and target.above is None:
        codes = {level_key(label): float(code) for code, label in enumerate(target.labels)}
        keys = [level_key(text_of(cell)) for cell in cells]
        amounts = np.array([codes.get(key, np.nan) for key in keys])
        unread, wanted = np.isnan(amounts) & ~np.array(list(map(is_blank, keys))), "a known label"
    else:
        convention = settle(table, {position: "number"}, {position: target}, options)[position]
        (amounts, unread), wanted = read_numbers(cells, convention.decimal), "a number"
    notes = []
    if blank := int((np.isnan(amounts) & ~unread).sum()):
        notes.append(f"Left out {rows(blank)} with a blank {quote(target.name)}.")
    if unread.any():
        notes.append(
            f"Left out {rows(int(unread.sum()))}: {offenders(table, position, unread, wanted)}."
        )
    return amounts, convention, notes


def infer_target(table: Table, spec: Spec, options: ReadOptions) -> TargetColumn:
    cells = table.columns[table.require(spec.target, "the target")]
    declared = spec.fields.get(spec.target, Declaration())
    target = Target(name=spec.target, unit=declared.unit, decimal=declared.decimal)
    if all(map(is_blank, cells)):
        raise InputError(f"The target {quote(spec.target)} is blank in every row.")
    guessed = "category" if spec.target in spec.categorical else guess_kind("", cells).role
    if (declared.kind or guessed) != "number":
        return _labelled(table, spec, target, spellings(cells), options)
    amounts, convention, notes = read_amounts(table, target, options)
    target = target.model_copy(update={"decimal": convention.decimal})
    notes += doubts(table, table.require(spec.target, "the target"), "number", convention, options)
    amounts, notes = within_limits(amounts, spec, notes)
    present = amounts[~np.isnan(amounts)]
    if spec.above is not None:
        cut = float(np.median(present)) if spec.above == "median" else spec.above
        target = target.model_copy(update={"labels": spec.labels, "above": cut})
        classes = (present > cut).astype(np.int64)
        return TargetColumn(_with_positive(target, classes, spec), "logistic", amounts, notes)
    binary = set(np.unique(present)) <= {0, 1} and spec.method == "auto" and not declared.kind
    if binary or spec.method == "logistic":
        labels = spellings([cell for cell, a in zip(cells, amounts, strict=True) if a == a])
        return _labelled(table, spec, target, labels, options)
    if np.ptp(present) == 0:
        raise InputError(f"The target {quote(spec.target)} is {figure(present[0])} in every row.")
    target = target.model_copy(update={"cap": _cap(present, spec, notes)})
    return TargetColumn(target, spec.method, amounts, notes + _absurd(present))


def _labelled(
    table: Table, spec: Spec, target: Target, labels: tuple[str, ...], options: ReadOptions
) -> TargetColumn:
    name = quote(spec.target)
    limited = spec.min_target is not None or spec.max_target is not None
    if spec.method == "linear" or spec.above is not None or limited:
        raise InputError(f"The target {name} holds labels such as {quote(labels[0])}, not numbers.")
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target {name} has {len(labels):,} distinct values, such as {quote(labels[0])}, "
            f"and a classifier takes {MOST_CLASSES}. For two classes from a number, use --above."
        )
    target = target.model_copy(update={"labels": labels})
    amounts, _, notes = read_amounts(table, target, options)
    classes = amounts[~np.isnan(amounts)].astype(np.int64)
    return TargetColumn(_with_positive(target, classes, spec), "logistic", amounts, notes)


def _with_positive(target: Target, classes: Ints, spec: Spec) -> Target:
    counts = np.bincount(classes, minlength=len(target.labels))
    if np.count_nonzero(counts) < 2:
        only = quote(target.labels[counts.argmax()])
        raise InputError(
            f"The target {quote(target.name)} has one class only, {only}; two are needed."
        )
    keyed = {level_key(label): label for label in target.labels}
    if spec.positive is not None and (len(keyed) > 2 or level_key(spec.positive) not in keyed):
        known = listing(map(quote, target.labels))
        raise InputError(f"--positive names one of two labels. The labels here are {known}.")
    if len(keyed) > 2:
        return target
    preferred = (level_key(spec.positive),) if spec.positive is not None else _POSITIVE
    rarer = 1 if target.above is not None else int(counts[1] <= counts[0])
    positive = next((keyed[key] for key in preferred if key in keyed), target.labels[rarer])
    return target.model_copy(update={"positive": positive})


def within_limits(amounts: Floats, spec: Spec, notes: list[str]) -> tuple[Floats, list[str]]:
    least = -np.inf if spec.min_target is None else spec.min_target
    greatest = np.inf if spec.max_target is None else spec.max_target
    outside = (amounts < least) | (amounts > greatest)
    if (outside | np.isnan(amounts)).all():
        raise InputError(
            f"No row has a usable {quote(spec.target)} within --min-target and --max-target."
        )
    if outside.any():
        notes = [
            *notes,
            f"Left out {rows(int(outside.sum()))} beyond --min-target or --max-target.",
        ]
    return np.where(outside, np.nan, amounts), notes


def _cap(amounts: Floats, spec: Spec, notes: list[str]) -> float | None:
    values, counts = np.unique(amounts, return_counts=True)
    if spec.cap is not None and values[-1] <= spec.cap:
        return spec.cap
    piled_up = counts[-1] >= max(10, CAPPED_SHARE * len(amounts), 5 * np.mean(counts[-11:-1]))
    if len(values) < 50 or not piled_up:
        return None
    notes.append(
        f"{rows(counts[-1])} share the top value, {figure(values[-1])}: it is taken for a cap."
    )
    return float(values[-1])


def _absurd(amounts: Floats) -> list[str]:
    middle = float(np.median(amounts))
    if np.quantile(amounts, ABSURD_SHARE) < middle / ABSURD_RATIO * 5 or middle <= 0:
        return []
    least, greatest = middle / ABSURD_RATIO, middle * ABSURD_RATIO
    sides = [
        ("below", least, amounts < least, "min"),
        ("above", greatest, amounts > greatest, "max"),
    ]
    return [
        f"{rows(int(odd.sum()))} had a target {side} {figure(edge)}, against a median of "
        f"{figure(middle)}. If those are no market sales, leave them out with "
        f"--{end}-target {edge:.10g}."
        for side, edge, odd, end in sides
        if odd.any()
    ]
