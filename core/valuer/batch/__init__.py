"""Scores files of any length, in bounded memory, on this machine or on a cluster."""
