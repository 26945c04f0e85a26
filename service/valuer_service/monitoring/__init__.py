"""Counters, latency and drift, over every worker."""
