"""Alembic's scripts. A change to the tables is a new script in `versions`, never an edit."""
