"""Chooses the column that says what kind of property a row is."""

from dataclasses import replace

import numpy as np

from valuer.base.text import quote
from valuer.schemas.fields import Field
from valuer_training.data.dataset import Dataset, non_missing
from valuer_training.data.events import Concern, Note
from valuer_training.data.splits import validation_splits
from valuer_training.features.curves import fit_curves
from valuer_training.features.hedonic import winsorize
from valuer_training.intake.prepare import Prepared
from valuer_training.intake.schema import MAX_KINDS
from valuer_training.intake.vocabulary import other_words, says
from valuer_training.learners.parallel import parallel_map, single_threaded

MAX_CANDIDATES = 3
MOSTLY = 0.6  # The share of rows whose level must name a kind, such as a flat.
VALIDATED_ROWS = 4_000
MIN_VALIDATED_ROWS = 500  # Fewer cannot overrule a column's name and levels.
# A candidate's validation error is multiplied by this, by whether neither, one or both of its name
# and its levels speak of kinds. An appraiser would use such a column unless it clearly harms.
HANDICAPS = (1.08, 0.96, 0.9)


def with_chosen_strata(prepared: Prepared) -> Prepared:
    """The prepared table with strata in its schema, if it is of prices and leaves them open."""
    data, spec = prepared.data, prepared.spec
    if spec.strata or not data.schema.target.is_price:
        return prepared
    if not (chosen := _choose(data, spec.seed)):
        coded = [f.name for f in data.schema.fields if f.kind == "number" and _is_named_so(f)]
        if not coded:
            return prepared
        text = f"{quote(coded[0])} is fitted as a number. If it codes kinds of property, name it in"
        return replace(
            prepared, notes=[*prepared.notes, Note(f"{text} [[strata]].", Concern.MEDIUM)]
        )
    schema = data.schema.model_copy(update={"strata": chosen})
    text = (
        f"{quote(chosen)} gives {len(schema.kinds)} kinds of property, and a comparable is never "
        "of another kind. To change that, use [[strata]] with another column, or none."
    )
    notes = [*prepared.notes, Note(text, Concern.NONE)]
    return replace(prepared, data=replace(data, schema=schema), notes=notes)


def _choose(data: Dataset, seed: int) -> str | None:
    """The category whose own hedonic curves do best on validation rows, if any."""
    if not (signs := _candidates(data)):
        return None
    names, errors = [None, *signs], [1.0] * (1 + len(signs))
    if len(data) >= MIN_VALIDATED_ROWS:
        train, test = map(data.take, validation_splits(data, seed).splits[0])
        train = train.sample(VALIDATED_ROWS, 0)
        with single_threaded():
            errors = parallel_map(lambda name: _validation_error(train, test, name), names)
    handicaps = [1.0, *(HANDICAPS[count] for count in signs.values())]
    return names[int(np.argmin(np.multiply(errors, handicaps)))]


def _candidates(data: Dataset) -> dict[str, int]:
    """The likeliest categories of the property, each with how many of its name and its levels
    speak of kinds. If any does, the others are left out."""
    schema, ranked = data.schema, []
    for field, codes in zip(schema.fields, data.raw_features.T, strict=False):
        is_of_place = field.factor == schema.location_factor
        if field.describes == "property" and 1 < len(field.levels) <= MAX_KINDS and not is_of_place:
            counts = np.bincount(non_missing(codes).astype(np.int64), minlength=len(field.levels))
            naming = counts @ [says(level, "kind") for level in field.levels] / len(codes)
            if counts.sum() > MOSTLY * len(codes):
                ranked.append((_is_named_so(field) + int(naming > MOSTLY), field.importance, field))
    ranked.sort(key=lambda candidate: candidate[:2], reverse=True)
    kept = [candidate for candidate in ranked if candidate[0]] or ranked
    return {field.name: count for count, _, field in kept[:MAX_CANDIDATES]}


def _is_named_so(field: Field) -> bool:
    return says(field.name, "kind_of") and not other_words(field.name, "kind_of", "of_property")


def _validation_error(train: Dataset, test: Dataset, strata: str | None) -> float:
    """The RMSE in logs of the hedonic curves, apart from the market's surprise."""
    schema = train.schema.model_copy(update={"strata": strata})
    curves = fit_curves(replace(train, schema=schema), np.log(train.target), 1.0, {})
    columns = curves.block.encoding.columns(test.inputs.raw_features)
    estimates = curves.hedonic.estimate(columns, test.inputs).sum(axis=1)
    return float(np.std(winsorize(np.log(test.target), estimates) - estimates))
