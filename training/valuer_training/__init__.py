"""How a model is made. Internal: use the `valuer` command."""
