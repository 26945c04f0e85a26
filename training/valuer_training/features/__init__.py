"""Fits the feature blocks that `valuer.model.features` evaluates."""
