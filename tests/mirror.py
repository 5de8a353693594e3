"""A MongoDB database, a PostgreSQL database, and Logwake between them."""

import json
from contextlib import contextmanager, suppress

import psycopg

from lab import oracle
from lab.postgres import connect
from tests.pipeline import Pipeline


class Mirror(Pipeline):
    def __init__(self, mongo, postgres, name, folder):
        self.mongo = mongo
        self.postgres = postgres
        self.name = name
        self.source = mongo.client[name]
        super().__init__(mongo.url(name), postgres.create_database(name), folder / f"{name}.json")
        self._own_url = self.sink_url
        self._sink = None

    @property
    def sink(self):
        if self._sink is None or self._sink.closed:
            self._sink = connect(self._own_url)
            self._sink.execute(f"SET search_path = {self.name}, public")
        return self._sink

    def query(self, statement, *parameters):
        cursor = self.sink.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description is not None else None

    def count(self, table):
        with suppress(psycopg.errors.UndefinedTable):
            return self.query(f'SELECT count(*) FROM "{table}"')[0][0]
        return None

    def types(self, table):
        return oracle.column_types(self.sink, self.name, table)

    def tables(self):
        return {
            name for (name,) in self.query("SELECT tablename FROM pg_tables WHERE schemaname = %s", self.name)
        }

    def position(self):
        return json.loads(self.query("SELECT value FROM _logwake.progress WHERE key = 'position'")[0][0])

    def differences(self):
        return [
            line for result in oracle.compare(self.source, self.sink).values() for line in result.differences
        ]

    def assert_equal(self):
        assert self.source.list_collection_names()
        assert self.differences()[:10] == []
        # Every odd value that the tests mirror also shows that verify raises no false alarm.
        self.assert_verified()

    def close(self):
        if self._sink:
            self._sink.close()


@contextmanager
def failing(client, commands, times=None, **behaviour):
    """Makes the server fail Logwake's commands, and only its."""
    mode = {"times": times} if times else "alwaysOn"
    data = {"failCommands": commands, "appName": "logwake", **behaviour}
    client.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)
    try:
        yield
    finally:
        client.admin.command("configureFailPoint", "failCommand", mode="off")
