"""Validates rows, predicts them, and adds intervals and warnings."""
