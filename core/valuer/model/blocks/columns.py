"""The row's own fields and ratios, as numbers with no blank."""

from dataclasses import dataclass

from valuer.base.arrays import Floats
from valuer.model.features.block import Context, FeatureBlock, block_record
from valuer.model.features.encoding import ENCODING, Encoding


@dataclass(frozen=True, eq=False)
class Columns(FeatureBlock):
    tag = "columns"
    encoding: Encoding

    def compute(self, context: Context) -> Floats:
        """The encoded raw features."""
        return self.encoding.columns(context.inputs.raw_features)


RECORD = block_record(Columns, encoding=ENCODING)
