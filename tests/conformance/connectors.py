"""What the conformance suite needs of each connector. A new one adds a class here, and joins every test.

Rows are dictionaries with an integer `id`, and integers or text in their other columns.
"""

import json
import re
import shutil
import threading
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pymongo

from lab import oracle
from lab.mongo import ReplicaSet
from lab.postgres import LOGICAL, Postgres, connect


class MongoSource:
    key = "_id"
    copies_moved_rows_again = False
    transient_errors = pymongo.errors.PyMongoError

    @staticmethod
    def start_server(folder):
        return ReplicaSet(folder)

    def __init__(self, server, name):
        self.server = server
        self.url = server.url(name)
        self._database = server.client[name]
        self._session = None

    def create(self, table):
        self._database.create_collection(table)

    def insert(self, table, rows):
        documents = [{"_id" if name == "id" else name: value for name, value in row.items()} for row in rows]
        self._database[table].insert_many(documents, session=self._session)

    def update(self, table, key, **values):
        self._database[table].update_one({"_id": key}, {"$set": values}, session=self._session)

    def delete(self, table, key):
        self._database[table].delete_one({"_id": key}, session=self._session)

    def rename(self, table, to):
        self._database[table].rename(to)

    def drop(self, table):
        self._database[table].drop()

    @contextmanager
    def transaction(self):
        try:
            with self.server.client.start_session() as self._session, self._session.start_transaction():
                yield
        finally:
            self._session = None

    def rows(self, table):
        return list(self._database[table].find())

    def now(self):
        return self.server.client.admin.command("hello")["lastWrite"]["opTime"]["ts"]

    def history(self, table, since):
        """Each change after `since`, as its operation and key, by the server's own account."""
        letters = {"insert": "c", "update": "u", "delete": "d"}
        marker = self._database.marker.insert_one({}).inserted_id
        changes = []
        for event in self._database.watch(start_at_operation_time=since):
            if event.get("documentKey") == {"_id": marker}:
                self._database.marker.drop()
                return changes
            if event["ns"]["coll"] == table and event["clusterTime"] > since:
                changes.append((letters[event["operationType"]], event["documentKey"]["_id"]))
        raise AssertionError("the stream ended")

    def close(self):
        """It leaves nothing that other tests would meet."""


class PostgresSource:
    key = "id"
    copies_moved_rows_again = True  # It is scanned by place, and an update gives a row a new one.
    transient_errors = psycopg.OperationalError

    @staticmethod
    def start_server(_folder):
        return Postgres(LOGICAL)

    def __init__(self, server, name):
        self.server = server
        self.url = server.create_database(name)
        self._name = name
        self._local = threading.local()
        self._run(f"CREATE SCHEMA {name}")

    @property
    def _connection(self):
        with suppress(AttributeError):
            if self._local.started is self.server.process and not self._local.connection.closed:
                return self._local.connection
        self._local.connection = connect(f"{self.url}?options=-csearch_path%3D{self._name}")
        self._local.started = self.server.process
        return self._local.connection

    def _run(self, statement, *parameters):
        return self._connection.execute(statement, parameters or None)

    def create(self, table):
        self._run(f"CREATE TABLE {table} (id bigint PRIMARY KEY, value bigint, note text)")

    def insert(self, table, rows):
        self._run(
            f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)", json.dumps(rows)
        )

    def update(self, table, key, **values):
        added = values.keys() - {"value", "note"}
        for name in added - oracle.column_types(self._connection, self._name, table).keys() if added else []:
            self._run(f"ALTER TABLE {table} ADD {name} bigint")
        assignments = ", ".join(f"{name} = %s" for name in values)
        self._run(f"UPDATE {table} SET {assignments} WHERE id = %s", *values.values(), key)

    def delete(self, table, key):
        self._run(f"DELETE FROM {table} WHERE id = %s", key)

    def rename(self, table, to):
        self._run(f"ALTER TABLE {table} RENAME TO {to}")

    def drop(self, table):
        self._run(f"DROP TABLE {table}")

    def transaction(self):
        return self._connection.transaction()

    def rows(self, table):
        return oracle.read_rows(self._connection, self._name, table)

    def now(self):
        """Also has the server keep its own account from the first call on, through another decoder."""
        self._run(
            """SELECT pg_create_logical_replication_slot(%s, 'test_decoding')
               WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = current_database())""",
            self._name,
        )
        return self._run("SELECT pg_current_wal_insert_lsn()::text").fetchone()[0]

    def history(self, table, since):
        letters = {"INSERT": "c", "UPDATE": "u", "DELETE": "d"}
        lines = self._run(
            "SELECT data FROM pg_logical_slot_peek_changes(%s, NULL, NULL) WHERE lsn >= %s::pg_lsn",
            self._name,
            since,
        )
        found = (re.match(rf"table \w+\.{table}: (\w+): id\[bigint\]:(\d+)", line) for (line,) in lines)
        return [(letters[match[1]], int(match[2])) for match in found if match]

    def close(self):
        self.server.drop_database(self._name)


@dataclass
class Entry:
    """One row of a changelog or of a mirror stream."""

    op: str
    key: object
    row: dict


def fold(entries):
    rows = {}
    for entry in entries:
        if entry.op == "t":
            rows.clear()
        elif entry.op == "d":
            rows.pop(entry.key, None)
        else:
            rows[entry.key] = entry.row
    return list(rows.values())


class PostgresSink:
    commits_whole = True

    @staticmethod
    def start_server(_folder):
        return Postgres()

    def __init__(self, server, name, mode, key):
        self.server = server
        self._key = key
        self.url = server.create_database(name)
        self._namespace = name
        self._mode = mode

    def _read(self, table):
        with connect(self.url) as connection, suppress(psycopg.errors.UndefinedTable):
            return oracle.read_rows(connection, self._namespace, table)
        return []

    def _run(self, statement, table, *parameters):
        with connect(self.url) as connection:
            cursor = connection.execute(statement.format(f'"{self._namespace}"."{table}"'), parameters)
            return cursor.fetchone() if cursor.description else None

    def entries(self, table):
        own = {"_op", "_seq", "_time", "_position", "_before", "_patch", "_missing"}
        return [
            Entry(row["_op"], row[self._key], {name: value for name, value in row.items() if name not in own})
            for row in sorted(self._read(table), key=lambda row: row["_seq"])
        ]

    def rows(self, table):
        return self._read(table) if self._mode == "mirror" else fold(self.entries(table))

    def written(self, table):
        with suppress(psycopg.errors.UndefinedTable):
            return self._run("SELECT count(*) FROM {}", table)[0]
        return 0

    def tamper(self, table, changed, removed, invented):
        self._run(f"UPDATE {{}} SET note = 'wrong' WHERE {self._key} = %s", table, changed)
        self._run(f"DELETE FROM {{}} WHERE {self._key} = %s", table, removed)
        if self._mode == "mirror":
            self._run(f"INSERT INTO {{}} ({self._key}) VALUES (%s)", table, invented)
        else:
            self._run(f"INSERT INTO {{}} ({self._key}, _op, _seq) VALUES (%s, 'c', -1)", table, invented)


class Disk(AbstractContextManager):
    def __init__(self, folder):
        self.folder = folder

    def restart(self):
        """There is no server."""

    def __exit__(self, *_):
        shutil.rmtree(self.folder)


class FileSink:
    commits_whole = False  # The newest file is read while it grows.
    start_server = Disk

    def __init__(self, server, name, mode, key):
        self.server = server
        self._key = key
        self.url = f"file:{server.folder / name}"
        self._prefix = server.folder / name / name
        self._mode = mode

    def _files(self, table):
        return sorted(Path(f"{self._prefix}.{table}").glob("*.jsonl"))

    def _entry(self, line):
        if self._mode == "changelog":
            return Entry(line["op"], (line["key"] or {}).get(self._key), line["after"])
        op = "t" if line.get("_truncated") else "d" if line.get("_deleted") else "u"
        return Entry(op, line.get(self._key), line)

    def entries(self, table):
        lines = (line for file in self._files(table) for line in file.read_bytes().split(b"\n")[:-1])
        return [self._entry(json.loads(line)) for line in lines]

    def rows(self, table):
        return fold(self.entries(table))

    def written(self, table):
        return sum(file.read_bytes().count(b"\n") for file in self._files(table))

    def tamper(self, table, changed, removed, invented):
        """In place and at the same length, so that the committed end stays where it is."""
        assert len(str(removed)) == len(str(invented))
        for file in self._files(table):
            text = file.read_text().replace(f'"row {changed}"', f'"ROW {changed}"')
            file.write_text(re.sub(rf'"{self._key}":{removed}\b', f'"{self._key}":{invented}', text))


SOURCES = [MongoSource, PostgresSource]
SINKS = [PostgresSink, FileSink]
MODES = ["mirror", "changelog"]
