"""The monthly cycle. `cycle.update` is its entry."""
