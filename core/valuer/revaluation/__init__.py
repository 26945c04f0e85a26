"""Sums up a loan book or a roll that is valued at one date, a chunk of rows at a time."""
