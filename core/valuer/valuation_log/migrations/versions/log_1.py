"""The first schema: valuations, and closed sales."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    """Make the tables of valuations and of closed sales."""
    # Identifiers sort by their bytes, whatever the database's language.
    identifier = sa.String(32).with_variant(sa.String(32, collation="C"), "postgresql")
    op.create_table(
        "valuations",
        sa.Column("id", identifier, primary_key=True),
        sa.Column("model", sa.String(100), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("property", sa.String(200)),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
    )
    op.create_index("valuations_by_model", "valuations", ["model", "id"])
    op.create_index("valuations_by_property", "valuations", ["property", "id"])
    op.create_table(
        "sales",
        sa.Column("key", identifier, primary_key=True),
        sa.Column("model", sa.String(100), nullable=False),
        sa.Column("received", sa.String(32), nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("valuation_id", identifier, unique=True),
        sa.Column("property", sa.String(200)),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("estimate", sa.Double),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.Column("grade", sa.String(10)),
        sa.Column("probabilities", sa.Text),
    )
    op.create_index("sales_by_model", "sales", ["model", "day"])
    op.create_index("sales_by_property", "sales", ["property"])
