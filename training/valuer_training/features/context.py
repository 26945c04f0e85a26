"""What the fitter of a feature block is given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from valuer.model.blocks.hedonic import Hedonic
from valuer.model.features.block import Context, FeatureBlock
from valuer.model.market.market import Market
from valuer.model.transform import TargetTransform
from valuer_training.data.dataset import Dataset
from valuer_training.features.curves import fit_curves
from valuer_training.features.hedonic import ROUGH_ROWS, Whitening
from valuer_training.features.search import (
    as_known_then,
    plain_market,
    similarity_columns,
    with_search,
)
from valuer_training.features.tuning import Tuning

MIN_REFITTED_ROWS = 250


class TrainingContext:
    """One fit's rows, with the curves and the market so far. A fitter may improve those two.

    `batch` is the context in which the blocks are computed for the learners' `rows`. Where a row's
    own price would show in a block, the fitter puts other columns in `batch.features`.
    """

    def __init__(
        self,
        data: Dataset,
        transform: TargetTransform,
        unit: float,
        directions: Mapping[int, int],
        tuning: Tuning,
    ) -> None:
        self.data, self.directions, self.tuning = data, directions, tuning
        y = transform.forward(data.target)
        self.refits_curves = MIN_REFITTED_ROWS <= len(data) <= tuning.max_hedonic_rows
        self.refits_curves &= tuning.left_out.isdisjoint({"kriging", "neighbour_refit"})
        if self.refits_curves:  # The first fit then only serves to find the neighbours.
            tuning = replace(tuning, max_hedonic_rows=ROUGH_ROWS)
        self._fit_curves = partial(fit_curves, data, y, unit, directions, tuning, imputes=True)
        self.curves, self.inputs = self._fit_curves(), as_known_then(data)
        self.similar = similarity_columns(data, self.curves, directions)
        # A random order in which recent rows tend to come first.
        self.by_recency = np.argsort(data.draws("recency") / self.curves.row_weights**3)
        self.rows = np.sort(self.by_recency[: tuning.max_learned_rows])
        market = with_search(plain_market(data), data, self.curves, self.similar, directions)
        self.batch = Context(self.inputs.take(self.rows), replace(market, transform=transform))
        self._take_up_curves()

    @property
    def market(self) -> Market:
        """The market as it stands."""
        return self.batch.market

    @property
    def location_factor(self) -> str:
        """The factor of features that tell of the place, or "" if no field does."""
        schema = self.data.schema
        factors = {schema.factor(field.name) for field in schema.fields}
        return schema.location_factor if schema.location_factor in factors else ""

    def refit_curves(self, whitening: Whitening) -> None:
        """Fit the curves again, on each row's differences from its neighbours."""
        self.curves = self._fit_curves(whitening)
        self._take_up_curves()

    def _take_up_curves(self) -> None:
        self.batch.market = replace(self.market, records=self.curves.records)
        self.batch.features[Hedonic.tag] = self.curves.estimates[self.rows]


# Gives None where the table cannot support the block.
BlockFitter = Callable[[TrainingContext], FeatureBlock | None]
