"""The pydantic models for fields, options, results and the manifest. None needs numba."""
