"""A model with a log, driven as its users drive it but without a server."""

import json

import valuer
from valuer.schemas.options import Options
from valuer.valuation_log.closed_sales import record_sales
from valuer.valuation_log.entries import make_entries
from valuer.valuation_log.filters import LogFilter
from valuer.valuation_log.live_error import live_accuracy
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import sales_page, withdraw_sale


class Cycle:
    def __init__(self, workspace):
        self.workspace, self.url = workspace, f"sqlite:///{workspace.folder}/log.db"
        self.log = ValuationLog(self.url)

    @property
    def active(self):
        return self.workspace.store.load("sales")

    def value(self, rows, **asked):
        """Logs a valuation of each row, without its date and price, and gives their ids."""
        rows = [{k: v for k, v in row.items() if k not in ("sold", "price")} for row in rows]
        active, options = self.active, Options(**asked)
        inputs, answers = active.check_rows(rows, options), active.predict_rows(rows, options)
        entries = make_entries(active, rows, inputs, answers, options, [(None, None)] * len(rows))
        self.log.record(entries)
        return [entry.id for entry in entries]

    def post(self, rows, **options):
        rows = {f"row {number}": row for number, row in enumerate(rows)}
        return record_sales(self.log, self.active, rows, store=self.workspace.store, **options)

    def withdraw(self, sale_id):
        return withdraw_sale(self.log, "sales", sale_id, "a test")

    def listed(self):
        return sales_page(self.log, LogFilter("sales"), 10_000, "")["items"]

    def scored(self):
        return live_accuracy(self.log, self.active.schema, "sales").rows

    def update(self, *tables, log=False, options=()):
        """What `valuer update --json` prints."""
        files = [self.workspace.save(table, f"new-{n}.csv") for n, table in enumerate(tables)]
        source = ["--from-log", "--log-url", self.url] * log
        done = self.workspace.run(
            "update", "sales", *files, *source, "--no-report", "--json", *options
        )
        assert done.status in (0, 3), done.err
        summary = json.loads(done.out)
        assert (done.status == 3) == (bool(summary["reasons"]) and "--no-activate" not in options)
        return summary

    def sales(self):
        """The active version's sales, screened too, as sorted triples of id, date and price."""
        sales, schema = self.active.artifact.sales, self.active.schema
        known = [sales.describe(row, schema) for row in sales.on_record.nonzero()[0]]
        return sorted((sale["id"] or "", sale["date"] or "", sale["value"]) for sale in known)

    def history(self, row):
        return valuer.Model(self.active).predict(row, comparables=1).history
