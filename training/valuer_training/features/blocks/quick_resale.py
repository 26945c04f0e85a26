"""Fits the block that marks a property which sold within the last year."""

from valuer.model.blocks.quick_resale import QUICK_RESALE, QuickResale
from valuer_training.features.context import TrainingContext

DAYS = 365.0  # After that, resales erred no more than their intervals allowed for.


def fit(context: TrainingContext) -> QuickResale | None:
    """None without sale dates."""
    return QuickResale((QUICK_RESALE,), ("",), DAYS) if context.data.schema.date else None
