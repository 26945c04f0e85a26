"""Spares a process of Valuer's own the slowest import of a training."""

import sys
from importlib import import_module


def import_lightgbm_alone() -> None:
    """Import LightGBM as if scikit-learn were not installed, which saves most of a second.

    `lightgbm.LGBMRegressor` then does not work, so this is not for a user's own process.
    """
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]  # Makes importing it fail.
        try:
            import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
