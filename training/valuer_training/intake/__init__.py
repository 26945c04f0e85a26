"""From a table to a dataset: what each column is, and which rows can be used."""
