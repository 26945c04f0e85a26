"""Run by Alembic, on the connection that `valuation_log.db.upgrade` hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="log_version")
context.run_migrations()
