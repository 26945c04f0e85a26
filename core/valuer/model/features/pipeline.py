"""A model's feature blocks together with the sales that they draw on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import ESTIMATE, Hedonic
from valuer.model.blocks.kriging import Kriging
from valuer.model.features.block import Context, FeatureBlock, Follower, assemble
from valuer.model.features.completion import Completion
from valuer.model.features.encoding import Encoding
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market

ABSENT = -1


@dataclass(frozen=True)
class FeaturePipeline:
    """The first block is the columns. If there are others, the second is the hedonic one."""

    blocks: tuple[FeatureBlock, ...]
    market: Market
    completion: Completion | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return tuple(name for block in self.blocks for name in block.names)

    @cached_property
    def factors(self) -> tuple[str, ...]:
        """What an explanation calls each feature."""
        return tuple(factor for block in self.blocks for factor in block.factors)

    @cached_property
    def spans(self) -> dict[str, range]:
        """The positions of each block's features, by its tag."""
        ends = zip(self.blocks, accumulate(len(block.names) for block in self.blocks), strict=True)
        return {block.tag: range(end - len(block.names), end) for block, end in ends}

    @cached_property
    def followers(self) -> dict[int, Follower]:
        """The features that rise with the hedonic estimate, by position."""
        named = (pair for block in self.blocks for pair in block.followers().items())
        return {self.position(name): follower for name, follower in named}

    @property
    def encoding(self) -> Encoding:
        """How the first block makes its columns."""
        assert isinstance(self.blocks[0], Columns)
        return self.blocks[0].encoding

    @property
    def hedonic(self) -> Hedonic | None:
        """The hedonic block, if there is one."""
        return next((block for block in self.blocks if isinstance(block, Hedonic)), None)

    def with_encodings(self, change: Callable[[Encoding], Encoding]) -> "FeaturePipeline":
        """The pipeline with a change to the encoding of its columns, and to that of its search."""
        embedding = replace(self.market.embedding, encoding=change(self.market.embedding.encoding))
        market = replace(self.market, embedding=embedding)
        return replace(self.with_encoding(change(self.encoding)), market=market)

    def with_encoding(self, encoding: Encoding) -> "FeaturePipeline":
        """The pipeline whose first block makes its columns in another way."""
        assert isinstance(self.blocks[0], Columns)
        return replace(self, blocks=(replace(self.blocks[0], encoding=encoding), *self.blocks[1:]))

    def position(self, name: str) -> int:
        """Where a feature stands, or ABSENT. A user's column of the same name is passed over."""
        first = len(self.blocks[0].names)
        return self.names.index(name, first) if name in self.names[first:] else ABSENT

    def completed(self, inputs: ModelInputs) -> ModelInputs:
        """Some rows with a blank kind or district filled in, if this model does that."""
        return self.completion.completed(inputs, self.market) if self.completion else inputs

    def compute(self, inputs: ModelInputs) -> tuple[Floats, Floats]:
        """The matrix for some rows, and their `ForwardPass.nearest_km`."""
        context = Context(self.completed(inputs), self.market)
        return assemble(self.blocks, context), self.market.nearest_km(context.points)

    def sale_weights(self, subject: ModelInputs) -> dict[int, float] | None:
        """As `Kriging.weights_of` for one row, or None if the model does not krige."""
        if not (kriging := next((b for b in self.blocks if isinstance(b, Kriging)), None)):
            return None
        assemble(self.blocks[:2], context := Context(subject, self.market))
        return kriging.weights_of(context)

    def with_fields(self, features: Floats, inputs: ModelInputs) -> Floats:
        """Rows of features with the fields of `inputs`, while the evidence of sales stays.

        Only the grids of format 2 are made so.
        """
        held = {block.tag: features[:, self.spans[block.tag]] for block in self.blocks[2:]}
        changed = np.ascontiguousarray(assemble(self.blocks, Context(inputs, self.market, held)))
        if (estimate := self.position(ESTIMATE)) != ABSENT:
            rise = changed[:, estimate] - features[:, estimate]
            for position, follower in self.followers.items():
                changed[:, position] = features[:, position] + follower.slope * rise
        return changed
