"""Users' tables, in and out: layout, cell values and safe writing."""
