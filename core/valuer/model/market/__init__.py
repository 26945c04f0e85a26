"""Past sales, and what is computed from those near a property."""
