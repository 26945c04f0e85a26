"""The log's tables, and the connection to their database."""

from typing import Any

import sqlalchemy as sa

from valuer.errors import LogError

WAIT_SECONDS = 10  # For a connection, a lock or a statement.
MIGRATION_LOCK = 0x56414C55  # Any number that PostgreSQL's other users do not lock.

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
)
# `row` and `value` hold JSON. The columns from `version` on are of the valuation that the sale is
# set against, and are null for a sale that the model was trained on.
SALES = sa.Table(
    "sales",
    _METADATA,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("model", sa.String),
    sa.Column("received", sa.String),
    sa.Column("day", sa.Integer),
    sa.Column("valuation_id", sa.String),
    sa.Column("property", sa.String),
    sa.Column("row", sa.Text),
    sa.Column("value", sa.Text),
    sa.Column("version", sa.Integer),
    *(sa.Column(name, sa.Double) for name in ("estimate", "low", "high")),
    sa.Column("grade", sa.String),
    sa.Column("probabilities", sa.Text),
)


def connect(url: str) -> sa.Engine:
    """An engine that has not connected yet. No message repeats the URL, which may hold a
    password."""
    try:
        address = sa.make_url(url.replace("postgres://", "postgresql://", 1))
        settings: dict[str, Any] = {"hide_parameters": True}
        if address.get_backend_name() == "sqlite":
            if address.database in (None, "", ":memory:"):
                raise LogError("The log needs a file. Write its URL as sqlite:///valuer.db.")
            settings["connect_args"] = {"timeout": WAIT_SECONDS}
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
    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    # With a write-ahead log, readers never wait, and a commit outlives a killed process.
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def upgrade(engine: sa.Engine) -> None:
    """Bring the tables to this release's schema. Workers that start together take turns."""
    from alembic import command  # Slow to import.
    from alembic.config import Config
    from alembic.util import CommandError

    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif engine.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "valuer.valuation_log:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise LogError("The log was written by a later release. Upgrade Valuer.") from None
