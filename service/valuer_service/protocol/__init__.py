"""The HTTP side of a request: keys, query, body and error responses."""
