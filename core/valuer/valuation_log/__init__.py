"""The log of valuations and of closed sales, in SQLite or PostgreSQL."""
