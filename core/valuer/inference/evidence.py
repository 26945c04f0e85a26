"""The sales behind an answer: comparables with their adjustments, and the subject's own history."""

import math
from typing import Any

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.inference.chosen_sales import Chosen, SaleChooser
from valuer.inference.warnings import WarningDict, other_kind, weak_comparables
from valuer.model.artifact import Artifact
from valuer.model.blocks.own_sales import OwnSales
from valuer.model.explain.adjustments import Adjuster
from valuer.model.inputs import ModelInputs
from valuer.model.market.search import DATE_AXIS
from valuer.model.market.selection import COUNTED, GUIDED_AMONG, heaviest
from valuer.model.market.spatial_index import arc_km
from valuer.schemas.fields import NO_STRATA, Schema
from valuer.schemas.options import Options

CANDIDATES_PER_COMPARABLE = 3  # A property may be among the nearest more than once.
FILTERED_CANDIDATES = 400
WEIGHT_OFFSET = 0.5  # As a share of the mean squared distance, so that no sale takes all weight.


class Evidence:
    def __init__(self, artifact: Artifact, schema: Schema) -> None:
        self._artifact, self._schema = artifact, schema
        self._market, self._sales = artifact.market, artifact.market.sales
        self.chooser = SaleChooser(self._sales, schema)
        adjustable = artifact.selection and not schema.target.is_class
        self._adjuster = Adjuster(artifact, schema) if adjustable else None
        blocks = artifact.estimator.features.blocks
        self._own_sale_age = next((b.least_age for b in blocks if isinstance(b, OwnSales)), np.inf)

    def of(
        self, subject: ModelInputs, options: Options
    ) -> tuple[dict[str, Any], list[WarningDict]]:
        """The keys that `comparables` adds to one row's answer, and the warnings that they draw."""
        features, selection = self._artifact.estimator.features, self._artifact.selection
        subject, chosen = features.completed(subject), self.chooser.chosen(options)
        self.chooser.check(chosen, subject)
        weights = features.sale_weights(subject)
        rows, distances, third_nearest = self._shown(subject, options, weights or {}, chosen)
        comparables: list[dict[str, Any]] = [
            self._sales.describe(row, self._schema)
            | {"distance_km": None if math.isnan(chord) else arc_km(chord)}
            | {"model_weight": None if weights is None else weights.get(row, 0.0)}
            for row, chord in zip(rows.tolist(), self._km(subject, rows).tolist(), strict=True)
        ]
        keys: dict[str, Any] = {"comparables": comparables, "history": self._history(subject)}
        weak = len(rows) < options.shown
        if selection and len(rows):
            weak |= third_nearest > selection.weak_distance
            self._adjust(comparables, subject, rows, distances)
        if not self._schema.target.is_class:
            parts = [
                c["weight"] * c["adjusted_value"] for c in comparables if "adjusted_value" in c
            ]
            keys["indicated_value"] = sum(parts) if parts else None
        if any(map(len, chosen)):
            keys["selection"] = self.chooser.described(chosen)
        warnings = [weak_comparables(self._schema.target.name, len(rows), options.shown)] * weak
        return keys, warnings + self._of_other_kinds(subject, chosen.included)

    def _shown(
        self, subject: ModelInputs, options: Options, weights: dict[int, float], chosen: Chosen
    ) -> tuple[Ints, Floats, float]:
        """The rows to show and their distances, and the distance of the third nearest that may be.

        The order is made before any sale is excluded, so that the others keep their places.
        """
        selection, (excluded, included) = self._artifact.selection, chosen
        rows, distances = self._candidates(subject, options, heaviest(weights, COUNTED))
        kept = self._within_limits(subject, rows, options)
        rows, distances = rows[kept], distances[kept]
        order, properties = np.arange(len(rows)), self._sales.properties
        if selection and self._artifact.typical:
            order = selection.order(subject, self._market, rows, distances, weights)
        free = ~np.isin(rows, excluded) & ~np.isin(properties[rows], properties[included])
        wanted = options.shown - len(included)
        order = order[free[order]][:wanted]
        theirs = np.zeros(len(included))
        if selection and len(included):
            theirs = selection.distances(subject, self._market, included)
        possible = np.sort(np.r_[np.sort(distances[free])[:wanted], theirs])
        third_nearest = float(possible[: min(3, options.shown)].max(initial=0))
        return np.r_[rows[order], included], np.r_[distances[order], theirs], third_nearest

    def _of_other_kinds(self, subject: ModelInputs, included: Ints) -> list[WarningDict]:
        """A warning for each included sale of another kind. The model itself shows none such."""
        if (position := self._schema.strata_position) == NO_STRATA:
            return []
        differs = abs(
            self._sales.raw_features[included, position] - subject.raw_features[0, position]
        )
        name = self._schema.fields[position].name
        return [other_kind(name, self._sales.sale_ids[row]) for row in included[differs > 0]]

    def _candidates(
        self, subject: ModelInputs, options: Options, weighed: list[int]
    ) -> tuple[Ints, Floats]:
        """Training rows, nearest first, with no property twice; and their distances in the search.

        The `weighed` rows are among them, unless the model is of an older format.
        """
        market, selection = self._market, self._artifact.selection
        if ranking := self._artifact.format1_ranking:
            rows = ranking.rank(subject, market)[:FILTERED_CANDIDATES]
            return rows, np.zeros(len(rows))
        assert selection
        count = CANDIDATES_PER_COMPARABLE * (options.shown + len(options.exclude_sales))
        weights = selection.weights
        if options.max_km is not None or options.max_age_days is not None:
            count, weights = FILTERED_CANDIDATES, weights.copy()
            # Draw the search in to the limits, so that it finds the sales that are within them.
            if options.max_km is not None and market.embedding.coordinates:
                weights[:DATE_AXIS] = weights[:DATE_AXIS].clip(max(options.max_km, 1e-3) ** -2)
            if options.max_age_days is not None:
                weights[DATE_AXIS] = max(weights[DATE_AXIS], (options.max_age_days + 1.0) ** -2)
        nearest, [distances] = market.exact_nearest(subject, weights, max(count, GUIDED_AMONG))
        rows = nearest[nearest >= 0]
        if self._artifact.typical:
            rows = np.union1d(rows, weighed).astype(np.int64)
            distances = selection.distances(subject, market, rows)
            rows, distances = rows[np.argsort(distances, kind="stable")], np.sort(distances)
        else:
            rows = rows[:count]
        firsts = np.sort(np.unique(self._sales.properties[rows], return_index=True)[1])
        return rows[firsts], distances[firsts]

    def _km(self, subject: ModelInputs, rows: Ints) -> Floats:
        if not (coordinates := self._market.embedding.coordinates):
            return np.full(len(rows), np.nan)
        place = coordinates.to_cartesian
        gaps = place(self._sales.raw_features[rows]) - place(subject.raw_features)
        km: Floats = np.sqrt((gaps**2).sum(axis=1))
        return km

    def _within_limits(self, subject: ModelInputs, rows: Ints, options: Options) -> Ints:
        within = np.ones(len(rows), np.bool_)
        if options.max_km is not None:
            within &= self._km(subject, rows) <= options.max_km
        if options.max_age_days is not None:
            ages = subject.days[0] - self._sales.days[rows]
            within &= (ages >= 0) & (ages <= options.max_age_days)
        return np.flatnonzero(within)

    def _adjust(
        self, comparables: list[dict[str, Any]], subject: ModelInputs, rows: Ints, distances: Floats
    ) -> None:
        """Give each comparable its weight and, in a regression, its grid and adjusted value."""
        closeness = 1 / (distances**2 + WEIGHT_OFFSET * np.mean(distances**2) + 1e-12)
        for comparable, weight in zip(comparables, closeness / closeness.sum(), strict=True):
            comparable["weight"] = float(weight)
        if not self._adjuster:
            return
        for comparable, grid in zip(comparables, self._adjuster.grids(subject, rows), strict=True):
            comparable["adjustments"] = [
                {"factor": name, "amount": amount} for name, amount in grid
            ]
            comparable["adjusted_value"] = comparable["value"] + sum(amount for _, amount in grid)

    def _history(self, subject: ModelInputs) -> list[dict[str, Any]] | None:
        """The subject's sales up to the valuation date, newest first."""
        sales, day, position = self._sales, float(subject.days[0]), self._schema.date_position
        if not self._artifact.selection:
            return None
        rows = np.sort(self._market.rows_of(subject.excluded[0, 0]))
        ages = np.zeros(len(rows)) if position is None else day - sales.days[rows]
        order = [slot for slot in np.argsort(ages, kind="stable") if not ages[slot] < 0]
        rows, ages = rows[order], ages[order]
        usable = np.flatnonzero(ages > (self._own_sale_age if subject.own_sales else np.inf))
        indexed: list[float | None] = [None] * len(rows)
        if self._adjuster and position is not None:
            transform = self._artifact.estimator.transform
            change = self._adjuster.market_change(rows, day)
            indexed = transform.inverse(transform.forward(sales.prices[rows]) + change).tolist()
        described = (sales.describe(row, self._schema) for row in rows.tolist())
        return [
            {key: sale[key] for key in ("value", "date", "sale_id", "address")}
            | {"indexed_value": indexed[slot], "used": slot in usable[:1]}
            for slot, sale in enumerate(described)
        ]
