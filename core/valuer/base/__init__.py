"""Files, processes, limits, array types and text formatting. Nothing here knows a model."""
