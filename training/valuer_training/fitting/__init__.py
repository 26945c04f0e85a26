"""Fits with scikit-learn, exported to the arrays that serve."""
