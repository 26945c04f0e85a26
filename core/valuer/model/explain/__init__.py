"""Divides a prediction, or the difference between two, among its factors."""
