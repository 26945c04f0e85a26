"""Fits the block that says how lately a property sold."""

from valuer.model.blocks.quick_resale import QUICK_RESALE, QuickResale
from valuer_training.features.context import TrainingContext

DAYS = 730.0  # After that, resales erred no more than their intervals allowed for.


def fit(context: TrainingContext) -> QuickResale | None:
    """None without sale dates."""
    return QuickResale((QUICK_RESALE,), ("",), DAYS) if context.data.schema.date else None
