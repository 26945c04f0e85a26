"""Log schema 1 becomes schema 2, on both databases."""

import json
from contextlib import ExitStack, closing
from datetime import date

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.support.postgres import postgres
from valuer.valuation_log.db import connect
from valuer.valuation_log.filters import LogFilter
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import sales_page

# By valuation: its `as_of`, and its sale's date. All sales were posted on 2024-06-01.
SALES = {
    "a" * 32: ("2024-01-15", "2024-01-15"),
    "b" * 32: (None, "2024-06-01"),
    "c" * 32: ("2024-01-15", "2024-02-27"),
}
WARNED = {"confidence": {"grade": "low"}, "warnings": [{"code": "at_cap"}, {"code": "filled_in"}]}


def first_schema(url):
    engine = connect(url)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "valuer.valuation_log:migrations")
        command.upgrade(config, "1")
        valuations, sales = (
            sa.Table(name, sa.MetaData(), autoload_with=connection)
            for name in ("valuations", "sales")
        )
        for key, (as_of, sold) in SALES.items():
            both = {"model": "homes", "version": 1, "row": "{}"}
            options, day = json.dumps({"as_of": as_of}), date.fromisoformat(sold).toordinal()
            result = json.dumps(WARNED if as_of is None else {"warnings": [], "confidence": None})
            connection.execute(
                valuations.insert(), both | {"id": key, "options": options, "result": result}
            )
            sale = {"key": key, "valuation_id": key, "received": "2024-06-01T09:00", "day": day}
            connection.execute(sales.insert(), both | sale | {"value": "5"})
    engine.dispose()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_old_sales_get_ids_and_old_valuations_can_be_filtered(tmp_path, database):
    with ExitStack() as stack:
        url = (
            f"sqlite:///{tmp_path}/log.db"
            if database == "sqlite"
            else stack.enter_context(postgres()).url
        )
        first_schema(url)
        log = stack.enter_context(closing(ValuationLog(url)))
        listed = sales_page(log, LogFilter("homes"), 10, "")["items"]
        [queued] = log.page(LogFilter(decision="none", grade="low", warning="filled_in"), 10)
        assert len(log.page(LogFilter(warning="none"), 10)) == 2
    assert (queued["valuation_id"], queued["caller"], queued["reviews"]) == ("b" * 32, None, [])
    assert [(sale["sale_id"], sale["date"], sale["date_guessed"]) for sale in listed] == [
        ("b" * 16, "2024-06-01", True),
        ("c" * 16, "2024-02-27", False),
        ("a" * 16, "2024-01-15", True),
    ]
