"""Stored versions of models: the folders, the file format and its migrations."""
