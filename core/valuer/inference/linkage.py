"""Compares the fields that a caller gave with those of a record."""

import numpy as np

from valuer.base.arrays import Bools, Floats
from valuer.inference.parsers import KM_PER_DEGREE
from valuer.inference.subjects import as_inputs
from valuer.model.market.register import Register
from valuer.model.market.spatial_index import coordinates_of
from valuer.schemas.fields import KM_PER_UNIT, Schema

OTHER_PLACE_KM = 0.25  # Two geocoders put one house nearer than this.
# Record linkage after Fellegi and Sunter: a field of a property is taken to agree with its record
# this often, and the fields are another's once that is so many times as likely.
USUAL_AGREEMENT, OTHER_PROPERTY_ODDS = 0.8, 50.0


class Linkage:
    """Every method takes a column per field, with NaN for a blank, and answers for each row.

    The sale date and the parts of the address do not count as fields here.
    """

    def __init__(self, schema: Schema, register: Register | None) -> None:
        fields, self._coordinates = schema.fields, coordinates_of(schema)
        self.of_address = np.array([field.describes == "address" for field in fields])
        self._describing = ~self.of_address & [field.name != schema.date for field in fields]
        self._required = self._describing & [not field.optional for field in fields]
        self.counted = self._required if self._required.any() else self._describing
        self._slack = np.array([1.0 if field.yearly_change else 0.0 for field in fields])
        metre = 1e-3 / (KM_PER_UNIT[schema.xy_unit] or KM_PER_DEGREE)
        self._slack[list(schema.coordinates or ())] = metre
        self._least = as_inputs(schema, np.full(len(fields), -np.inf))
        self._chance = register.chance if register else np.ones(len(fields))

    def has_no_field(self, values: Floats) -> Bools:
        """Whether every field is blank."""
        return np.asarray(
            np.isnan(values[:, self._describing]).all(axis=1) & self._describing.any()
        )

    def has_blanks(self, values: Floats) -> Bools:
        """Whether a required field is blank."""
        return np.asarray(np.isnan(values[:, self._required]).any(axis=1))

    def has_few_fields(self, values: Floats) -> Bools:
        """Whether most of the required fields are blank, or most of all if none is required."""
        return np.asarray(2 * np.isnan(values[:, self.counted]).sum(axis=1) > self.counted.sum())

    def differences(self, given: Floats, recorded: Floats) -> Bools:
        """By field, whether both have a value and those differ. An age may be a year off,
        and a coordinate a metre."""
        gaps = np.abs(given - np.maximum(recorded, self._least))
        return np.asarray((gaps > self._slack + 1e-9 * np.abs(recorded)) & self._describing)

    def is_exact(self, given: Floats, differs: Bools) -> Bools:
        """Whether every required field is given, and none `differs`."""
        return np.asarray(
            ~differs.any(axis=1) & ~self.has_blanks(given) & ~self.has_no_field(given)
        )

    def is_another(self, given: Floats, recorded: Floats, differs: Bools) -> Bools:
        """Whether a row lies elsewhere than its record, or gives most fields and those are far
        likelier to be another property's. Agreeing in a rare value counts the most."""
        elsewhere = np.zeros(len(given), np.bool_)
        if not differs.any():
            return elsewhere
        compared = ~np.isnan(given + recorded) & self._describing
        gives_most = 2 * compared.sum(axis=1) > (~np.isnan(recorded) & self._describing).sum(axis=1)
        if place := self._coordinates:
            apart = place.to_cartesian(given) - place.to_cartesian(recorded)
            elsewhere = np.linalg.norm(apart, axis=1) > OTHER_PLACE_KM
            compared[:, [place.north, place.east]] = False
        chance = self._chance.clip(max=USUAL_AGREEMENT)
        odds = np.where(differs, (1 - chance) / (1 - USUAL_AGREEMENT), chance / USUAL_AGREEMENT)
        unlike = (np.log(odds) * compared).sum(axis=1) > np.log(OTHER_PROPERTY_ODDS)
        return np.asarray(elsewhere | (unlike & gives_most))
