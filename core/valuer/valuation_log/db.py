"""The log's tables, and the connection to their database."""

from functools import partial
from typing import Any

import sqlalchemy as sa

from valuer.errors import LogError

WAIT_SECONDS = 10  # For a connection, a lock or a statement.
MIGRATION_LOCK, SALES_LOCK = (
    0x56414C55,
    0x56414C56,
)  # Any numbers that PostgreSQL's other users do not lock.

_METADATA = sa.MetaData()

# `row`, `options` and `result` hold JSON. An id starts with its time, so ids sort by time.
VALUATIONS = sa.Table(
    "valuations",
    _METADATA,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("model", sa.String),
    sa.Column("version", sa.Integer),
    sa.Column("property", sa.String),
    *(sa.Column(name, sa.Text) for name in ("row", "options", "result")),
    *(sa.Column(name, sa.String) for name in ("caller", "reference")),
    # Copied from the result, for filters: its grade, and its warnings' codes with spaces between.
    *(sa.Column(name, sa.String) for name in ("grade", "warnings")),
)
# `value` holds JSON. Of a valuation's reviews, that with the greatest `number` stands.
REVIEWS = sa.Table(
    "reviews",
    _METADATA,
    sa.Column("number", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.String) for name in ("valuation_id", "time", "reviewer", "decision")),
    *(sa.Column(name, sa.Text) for name in ("value", "reason")),
    sa.Column("sale_known", sa.Boolean),
)


def _sale_columns() -> list[sa.Column[Any]]:
    """`row` and `value` hold JSON. `date_doubt` is as in `SalesTable`, and an unknown date's
    `day` is that of posting. `version` and `estimate` are of the valuation that the sale is set
    against, and are null if that version had seen the sale."""
    texts = ("model", "sale_id", "received", "date_doubt", "valuation_id", "property")
    return [
        sa.Column("key", sa.String, primary_key=True),
        *(sa.Column(name, sa.String) for name in texts),
        *(sa.Column(name, sa.Integer) for name in ("day", "version")),
        *(sa.Column(name, sa.Text) for name in ("row", "value")),
        sa.Column("estimate", sa.Double),
    ]


SALES = sa.Table(
    "sales",
    _METADATA,
    *_sale_columns(),
    *(sa.Column(name, sa.Double) for name in ("low", "high")),
    sa.Column("grade", sa.String),
    sa.Column("probabilities", sa.Text),
)
# What a sale was before it was withdrawn or replaced, with when that was done, by whom and which.
WITHDRAWN_SALES = sa.Table(
    "withdrawn_sales",
    _METADATA,
    *_sale_columns(),
    *(sa.Column(name, sa.String) for name in ("withdrawn", "withdrawn_by", "reason")),
)


def connect(url: str, wait_seconds: float = WAIT_SECONDS) -> sa.Engine:
    """An engine that has not connected yet. No message repeats the URL, which may hold a
    password."""
    try:
        address = sa.make_url(url.replace("postgres://", "postgresql://", 1))
        settings: dict[str, Any] = {"hide_parameters": True}
        if address.get_backend_name() == "sqlite":
            if address.database in (None, "", ":memory:"):
                raise LogError("The log needs a file. Write its URL as sqlite:///valuer.db.")
            settings["connect_args"] = {"timeout": wait_seconds}
        elif address.get_backend_name() == "postgresql":
            waits = {"connect_timeout": 3, "tcp_user_timeout": 1_000 * WAIT_SECONDS}
            settings |= {"connect_args": waits, "pool_pre_ping": True, "pool_timeout": WAIT_SECONDS}
        engine = sa.create_engine(address, **settings)
    except ImportError:
        raise LogError(
            "The log's database needs a driver. For PostgreSQL, install `valuer[postgres]`."
        ) from None
    except (sa.exc.ArgumentError, ValueError):
        raise LogError(
            "The log's URL cannot be used. Write it as postgresql://USER:PASSWORD@HOST/NAME."
        ) from None
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
    elif engine.dialect.name == "postgresql":
        sa.event.listen(engine, "connect", partial(_configure_postgresql, wait_seconds))
    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    # With a write-ahead log, readers never wait, and a commit outlives a killed process.
    pragmas = "journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"
    for pragma in (*pragmas, "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(wait_seconds: float, connection: Any, _: object) -> None:
    connection.execute(f"SET statement_timeout = {round(1_000 * wait_seconds)}")  # Locks included.
    connection.commit()


def take_turn(connection: sa.Connection, number: int) -> None:
    """Begin a transaction, which waits until no other that gave this number is open."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    elif connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(number)))


def checkpoint(engine: sa.Engine) -> None:
    """Move all that SQLite's write-ahead log holds into the database's own file, and empty it."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def upgrade(engine: sa.Engine) -> None:
    """Bring the tables to this release's schema. Workers that start together take turns."""
    from alembic import command  # Slow to import.
    from alembic.config import Config
    from alembic.util import CommandError

    with engine.begin() as connection:
        take_turn(connection, MIGRATION_LOCK)
        if engine.dialect.name == "postgresql":  # A large log takes long to migrate.
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {1_000 * WAIT_SECONDS}")
            connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "valuer.valuation_log:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise LogError("The log was written by a later release. Upgrade Valuer.") from None
