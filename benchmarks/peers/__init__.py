"""The servers that Valuer is measured beside."""
