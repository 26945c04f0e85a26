"""How much one request may hold, unless the service is told otherwise."""

JSON_BYTES = 16 << 20
JSON_ROWS = 10_000
DETAILED_ROWS = 1_000  # With explanations or comparables.
TABLE_BYTES = 64 << 20
TABLE_ROWS = 100_000
UNPACKED_BYTES = 256 << 20


UPLOAD_MEMORY = 350 << 20  # What reading one posted table may add to a process.
PAGE_ROWS = 500  # Of one page of the log.
