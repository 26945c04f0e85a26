"""The second schema: a sale has an id and a doubt on its date, and can be withdrawn."""

import json
from datetime import date

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    """Give each sale its id, mark the dates that were guessed, and add `withdrawn_sales`."""
    op.add_column("sales", sa.Column("sale_id", sa.String(200)))
    op.add_column(
        "sales", sa.Column("date_doubt", sa.String(10), nullable=False, server_default="")
    )
    op.execute('UPDATE sales SET sale_id = substr("key", 1, 16)')
    op.create_index("sales_by_id", "sales", ["model", "sale_id"], unique=True)
    _mark_guessed_dates()
    identifier = sa.String(32).with_variant(sa.String(32, collation="C"), "postgresql")
    op.create_table(
        "withdrawn_sales",
        sa.Column("key", identifier, primary_key=True),
        sa.Column("model", sa.String(100), nullable=False),
        sa.Column("sale_id", sa.String(200), nullable=False),
        sa.Column("received", sa.String(32), nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("date_doubt", sa.String(10), nullable=False),
        sa.Column("valuation_id", identifier),
        sa.Column("property", sa.String(200)),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("estimate", sa.Double),
        sa.Column("withdrawn", sa.String(32), nullable=False),
        sa.Column("withdrawn_by", sa.String(200), nullable=False),
        sa.Column("reason", sa.String(10), nullable=False),
    )
    op.create_index("withdrawn_sales_by_model", "withdrawn_sales", ["model", "day"])


def _mark_guessed_dates() -> None:
    """A sale that came with no date took its valuation's `as_of`, or else the day of posting."""
    query = """SELECT s."key", s.day, s.received, v.options
        FROM sales AS s JOIN valuations AS v ON v.id = s.valuation_id"""
    connection = op.get_bind()
    guessed = [
        {"key": key}
        for key, day, received, options in connection.execute(sa.text(query))
        if date.fromordinal(day).isoformat() == (json.loads(options).get("as_of") or received[:10])
    ]
    if guessed:
        marking = """UPDATE sales SET date_doubt = 'guessed' WHERE "key" = :key"""
        connection.execute(sa.text(marking), guessed)
