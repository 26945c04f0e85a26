"""Reads and writes CSV, workbooks and Parquet."""
