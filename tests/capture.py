"""A PostgreSQL database, read by a role with no more rights than the manual asks for, and its sinks."""

import json
from collections import Counter
from contextlib import suppress

from psycopg import errors, sql

from lab import oracle
from lab.postgres import connect
from tests.pipeline import Pipeline

# Too long to stay in its row, and too irregular to compress.
LARGE = "(SELECT string_agg(md5(n::text || {0}), '') FROM generate_series(1, 300) n)"


def large(seed="''"):
    return LARGE.format(seed)


def texts(connection, table, columns=None):
    """A table's rows as the server prints their values, which tells 1.0 from 1.00 and 0 from -0."""
    names = sorted(columns or oracle.column_types(connection, *table.split(".", 1)))
    value = sql.SQL("CASE num_nulls({0}) WHEN 0 THEN concat({0}) END")
    values = sql.SQL(", ").join(value.format(sql.Identifier(name)) for name in names)
    rows = connection.execute(
        sql.SQL("SELECT {} FROM {}").format(values, sql.Identifier(*table.split(".", 1)))
    )
    return Counter(tuple(zip(names, row, strict=True)) for row in rows)


def fold(lines):
    """A changelog's rows, without their NULLs. With no key, each delete takes one equal row away."""
    present = lambda row: json.dumps({k: v for k, v in sorted(row.items()) if v is not None})  # noqa: E731
    rows, bag = {}, Counter()
    for line in lines:
        if line["op"] == "t":
            rows, bag = {}, Counter()
        elif line["key"] is None:
            bag[present(line["after"] or line["before"])] += -1 if line["op"] == "d" else 1
        elif line["op"] == "d":
            rows.pop(json.dumps(line["key"]), None)
        else:
            rows[json.dumps(line["key"])] = present(line["after"])
    assert min(bag.values(), default=0) >= 0
    return [json.loads(row) for row in sorted([*rows.values(), *bag.elements()])]


class Files(Pipeline):
    def __init__(self, source_url, folder, *arguments):
        super().__init__(source_url, f"file:{folder}", folder.with_suffix(".json"), *arguments)
        self.folder = folder

    def lines(self, table="public.t", **options):
        files = sorted((self.folder / table).glob("*.jsonl"))
        return [json.loads(line, **options) for file in files for line in file.read_bytes().split(b"\n")[:-1]]

    def changes(self, table="public.t"):
        return [
            (line["op"], *(line["key"] or {}).values()) for line in self.lines(table) if line["op"] != "r"
        ]


class Capture(Pipeline):
    """Into PostgreSQL. `files` makes further pipelines from the same source."""

    def __init__(self, origin, postgres, name, folder):
        origin.run(f"CREATE ROLE {name} LOGIN REPLICATION")
        origin.run(f"CREATE DATABASE {name} OWNER {name}")
        super().__init__(origin.url(name, user=name), postgres.create_database(name), folder / f"{name}.json")
        self.origin, self.name, self._folder = origin, name, folder
        self._connections = {}
        self.as_superuser(f"GRANT ALL ON SCHEMA public TO {name}")

    def _connection(self, url):
        if url not in self._connections or self._connections[url].closed:
            self._connections[url] = connect(url)
        return self._connections[url]

    @property
    def source(self):
        return self._connection(self.source_url)

    @property
    def sink(self):
        return self._connection(self.sink_url)

    def run(self, *statements):
        for statement in statements:
            self.source.execute(statement)

    def as_superuser(self, statement):
        self._connection(self.origin.url(self.name)).execute(statement)

    def in_source(self, query):
        return self.source.execute(query).fetchall()

    def in_sink(self, query):
        return self.sink.execute(query).fetchall()

    def files(self, *arguments, name="files"):
        return Files(self.source_url, self._folder / name, *arguments)

    def types(self, table="public.t"):
        return oracle.column_types(self.sink, *table.split(".", 1))

    def is_equal(self, table="public.t"):
        # A running pipeline can alter the table between the reading of its columns and of its rows.
        with suppress(errors.UndefinedColumn, errors.UndefinedTable):
            return bool(self.types(table)) and texts(self.sink, table) == texts(self.source, table)
        return False

    def assert_equal(self, *tables):
        for table in tables or ["public.t"]:
            assert texts(self.sink, table) == texts(self.source, table)
        self.assert_verified()

    def slots(self):
        return [
            name
            for (name,) in self.in_source(
                "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
            )
        ]

    def publications(self):
        return [name for (name,) in self.in_source("SELECT pubname FROM pg_publication")]

    def published(self):
        return {name for (name,) in self.in_source("SELECT tablename FROM pg_publication_tables")}

    def reconnect(self):
        for connection in self._connections.values():
            connection.close()

    def close(self):
        self.reconnect()
        self.origin.drop_database(self.name)
