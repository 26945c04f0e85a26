"""What every feature block implements, what it is given, and how blocks make up one matrix."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.records import TEXTS, Codec, Record
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market
from valuer.model.market.search import Neighbours, SaleSearch


class Follower(NamedTuple):
    """A feature that rises with the hedonic estimate, so a monotone model must rise with it."""

    slope: float
    mean: float | None = None  # In training, unless it is that of the hedonic estimate.


class Context:
    """What the blocks of one batch share.

    `features` holds each block's columns by its tag, as they are computed. A block that is there
    already is not computed again: so training gives columns that leave out a row's own price.
    `cells` gives each sale's cell of the map and each row's, to keep a row's cell out of searches.
    """

    def __init__(
        self,
        inputs: ModelInputs,
        market: Market,
        features: Mapping[str, Floats] | None = None,
        cells: tuple[Ints, Ints] | None = None,
    ) -> None:
        self.inputs, self.market, self.features = inputs, market, dict(features or {})
        self.points, self._cells = market.embed(inputs), cells
        self._neighbours: dict[tuple[SaleSearch, int], Neighbours] = {}

    def nearest(self, search: SaleSearch, count: int) -> Neighbours:
        """Each row's nearest sales. Blocks that ask for the same share one search."""
        if (search, count) not in self._neighbours:
            tree, inputs = self.market.tree(search), self.inputs
            if self._cells:
                tree = tree._replace(properties=self._cells[0][tree.rows])
                inputs = inputs._replace(excluded=np.repeat(self._cells[1][:, None], 2, axis=1))
            self._neighbours[search, count] = search.nearest(tree, self.points, inputs, count)
        return self._neighbours[search, count]


@dataclass(frozen=True, eq=False)
class FeatureBlock(ABC):
    """Some columns of the matrix. It holds fitted parameters, and reads sales from the market."""

    tag: ClassVar[str]  # The name under which it is stored and found.
    names: tuple[str, ...]
    factors: tuple[str, ...]  # What an explanation calls each feature; "" for no one factor.

    @abstractmethod
    def compute(self, context: Context) -> Floats:
        """A row for each of the context's, and a column for each of `names`."""

    def followers(self) -> dict[str, Follower]:
        """Its features that rise with the hedonic estimate, by name."""
        return {}


def block_record(block: type[FeatureBlock], /, **keys: Codec) -> Record:
    """How a block is stored. `keys` are those of its own fields, in their order."""
    return Record(block, names=TEXTS, factors=TEXTS, **keys)


def assemble(blocks: Iterable[FeatureBlock], context: Context) -> Floats:
    """The blocks' columns side by side. Training, serving and adjustments all call this."""
    parts, rows = [], len(context.points)
    for block in blocks:
        if (part := context.features.get(block.tag)) is None:
            part = context.features[block.tag] = block.compute(context)
        if part.shape != (rows, len(block.names)):
            raise ValueError(f"The block {block.tag} gave {part.shape} for {block.names}.")
        parts.append(part)
    return np.concatenate(parts, axis=1)
