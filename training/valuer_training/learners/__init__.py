"""Wraps the fitting libraries: arrays go in, and components come out."""
