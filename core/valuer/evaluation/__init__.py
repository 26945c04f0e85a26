"""Scores predictions against the truth. Training and the service's live accuracy both use it."""
