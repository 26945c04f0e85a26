"""Splits, scores and checks: how good a model is."""
