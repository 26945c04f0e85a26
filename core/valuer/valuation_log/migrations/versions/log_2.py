"""The second schema: a valuation has a caller, a reference and reviews. A sale has an id and a
doubt on its date, and can be withdrawn."""

import json
from datetime import date

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

BATCH_ROWS = 2_000
IDENTIFIER = sa.String(32).with_variant(sa.String(32, collation="C"), "postgresql")


def upgrade() -> None:
    """Bring the valuations and the sales to this schema."""
    _upgrade_valuations()
    _upgrade_sales()


def _upgrade_valuations() -> None:
    for name, length in (("caller", 100), ("reference", 200), ("grade", 10), ("warnings", None)):
        op.add_column("valuations", sa.Column(name, sa.String(length)))
    _copy_grades_and_warnings()
    op.drop_index("valuations_by_property", "valuations")
    for name, key in (
        ("property", "property"),
        ("caller", "caller"),
        ("reference", "lower(trim(reference))"),
    ):
        given = sa.text(f"{name} IS NOT NULL")  # A valuation without one costs the index nothing.
        columns = [sa.text(key), sa.text("id")]
        op.create_index(
            f"valuations_by_{name}",
            "valuations",
            columns,
            sqlite_where=given,
            postgresql_where=given,
        )
    of_valuation = sa.ForeignKey("valuations.id", ondelete="CASCADE")
    op.create_table(
        "reviews",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("valuation_id", IDENTIFIER, of_valuation, nullable=False),
        sa.Column("time", sa.String(32), nullable=False),
        sa.Column("reviewer", sa.String(100), nullable=False),
        sa.Column("decision", sa.String(10), nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("sale_known", sa.Boolean, nullable=False),
    )
    op.create_index("reviews_by_valuation", "reviews", ["valuation_id", "number"])


def _copy_grades_and_warnings() -> None:
    """From each stored result, a batch at a time."""
    page = sa.text("SELECT id, result FROM valuations WHERE id > :id ORDER BY id LIMIT :rows")
    change = sa.text("UPDATE valuations SET grade = :grade, warnings = :warnings WHERE id = :id")
    connection, last = op.get_bind(), ""
    while rows := connection.execute(page, {"id": last, "rows": BATCH_ROWS}).all():
        copies = [
            {
                "id": row.id,
                "grade": (result.get("confidence") or {}).get("grade"),
                "warnings": " ".join(each["code"] for each in result.get("warnings", ())) or None,
            }
            for row in rows
            for result in [json.loads(row.result)]
        ]
        connection.execute(change, copies)
        last = rows[-1].id


def _upgrade_sales() -> None:
    """Give each sale its id, mark the dates that were guessed, and add `withdrawn_sales`."""
    op.add_column("sales", sa.Column("sale_id", sa.String(200)))
    op.add_column(
        "sales", sa.Column("date_doubt", sa.String(10), nullable=False, server_default="")
    )
    op.execute('UPDATE sales SET sale_id = substr("key", 1, 16)')
    op.create_index("sales_by_id", "sales", ["model", "sale_id"], unique=True)
    _mark_guessed_dates()
    op.create_table(
        "withdrawn_sales",
        sa.Column("key", IDENTIFIER, primary_key=True),
        sa.Column("model", sa.String(100), nullable=False),
        sa.Column("sale_id", sa.String(200), nullable=False),
        sa.Column("received", sa.String(32), nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("date_doubt", sa.String(10), nullable=False),
        sa.Column("valuation_id", IDENTIFIER),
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
