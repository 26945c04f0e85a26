"""Turns field values into the matrix that a model's components read."""
