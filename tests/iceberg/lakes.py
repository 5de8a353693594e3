"""Logwake from a database to a lake, which two readers then hold against that database."""

import datetime
import decimal
import uuid
from collections import Counter

from psycopg.rows import dict_row

from tests.pipeline import Pipeline


def plain(value):
    """As the Java reader's answers have it."""
    return str(value) if isinstance(value, decimal.Decimal | datetime.date | uuid.UUID) else value


def bag(rows):
    return Counter(repr(sorted((name, plain(value)) for name, value in row.items())) for row in rows)


class Filling(Pipeline):
    def __init__(self, database, lake, folder, **settings):
        self.database, self.lake = database, lake
        super().__init__(database.source_url, lake.url, folder / f"{uuid.uuid4().hex}.json")
        self.configure(**settings)

    def configure(self, sink=None, **settings):
        own = {"namespace": self.database.name, "commit_interval": "50ms"}
        super().configure(sink=self.lake.settings | own | (sink or {}), **settings)

    def run(self, *statements):
        self.database.run(*statements)

    def follow(self, *statements):
        self.run(*statements)
        return self.catch_up()

    def start_with(self, count=3, table="t"):
        return self.follow(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v int)",
            f"INSERT INTO {table} SELECT n, n FROM generate_series(1, {count}) n",
        )

    def name(self, table="t"):
        return f"{self.database.name}.{table}"

    def table(self, table="t"):
        return self.lake.table(self.name(table))

    def rows(self, table="t"):
        return self.lake.rows(self.name(table))

    def ask_java(self, action, table="t", **details):
        return self.lake.ask_java(action, self.name(table), **details)

    def types(self, table="t"):
        return {field.name: str(field.field_type) for field in self.table(table).schema().fields}

    def total(self, what, table="t"):
        return self.lake.total(self.name(table), what)

    def wanted(self, table="t"):
        return bag(self.database.source.cursor(row_factory=dict_row).execute(f"TABLE {table}"))

    def is_equal(self, table="t"):
        return bag(self.rows(table)) == self.wanted(table)

    def assert_equal(self, *tables):
        for table in tables or ["t"]:
            assert bag(self.rows(table)) == self.wanted(table)
            assert bag(self.ask_java("rows", table)) == self.wanted(table)
        self.assert_verified()
