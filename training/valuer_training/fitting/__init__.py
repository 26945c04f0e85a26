"""Fits a whole model, with its blend and its intervals."""
