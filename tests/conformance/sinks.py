"""What the conformance suite needs of each sink. A new one adds a class here, and joins every test."""

import json
import re
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pymongo
import pytest
from bson import json_util
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.types import FixedType

from lab import oracle
from lab.lake import Lake
from lab.mongo import ReplicaSet
from lab.postgres import Postgres, connect
from lab.seaweed import Seaweed
from tests.kafka.topics import Record, start_kafka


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


def changelog_entries(rows, key):
    own = {"_op", "_seq", "_time", "_position", "_before", "_patch", "_missing", "_read_later"}
    return [
        Entry(row["_op"], row[key], {name: value for name, value in row.items() if name not in own})
        for row in sorted(rows, key=lambda row: row["_seq"])
    ]


class Sink:
    commits_whole = True
    orders_all_keys = True
    rows_for_a_while = 300_000  # Their copy lasts through several kills.

    def settings(self):
        return {}

    def in_order(self, changes):
        """Pairs of an operation and a key, sorted by key if this sink keeps only each key's order."""
        return changes if self.orders_all_keys else sorted(changes, key=lambda change: str(change[1]))

    def is_locked(self):
        """Whether a frozen process keeps every other from writing."""
        return False

    def second_opinion(self, table):
        """Its rows, by another reader if there is one."""
        return self.rows(table)

    def obstructed(self, table):
        """A context in which the table refuses unwelcome rows, by another user's doing."""
        raise NotImplementedError


class PostgresSink(Sink):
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
        return changelog_entries(self._read(table), self._key)

    def rows(self, table):
        return self._read(table) if self._mode == "mirror" else fold(self.entries(table))

    def written(self, table):
        with suppress(psycopg.errors.UndefinedTable):
            return self._run("SELECT count(*) FROM {}", table)[0]
        return 0

    @contextmanager
    def obstructed(self, table):
        self._run("ALTER TABLE {} ADD CONSTRAINT welcome CHECK (value >= 0)", table)
        yield
        self._run("ALTER TABLE {} DROP CONSTRAINT welcome", table)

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


class FileSink(Sink):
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

    @contextmanager
    def obstructed(self, table):
        folder = Path(f"{self._prefix}.{table}")
        away = folder.rename(self.server.folder / f"{folder.name}.away")
        folder.touch()
        yield
        folder.unlink()
        away.rename(folder)

    def tamper(self, table, changed, removed, invented):
        """In place and at the same length, so that the committed end stays where it is."""
        assert len(str(removed)) == len(str(invented))
        for file in self._files(table):
            text = file.read_text().replace(f'"row {changed}"', f'"ROW {changed}"')
            file.write_text(re.sub(rf'"{self._key}":{removed}\b', f'"{self._key}":{invented}', text))


class DiskLakeSink(Sink):
    format_version = 2
    start_server = Disk

    def __init__(self, server, name, mode, key):
        self.server = server
        self._name, self._mode, self._key = name, mode, key
        self._lake = self._open(server.folder / name)
        self.url = self._lake.url

    def _open(self, folder):
        return Lake.on_disk(folder, self.format_version)

    def settings(self):
        return self._lake.settings | {"commit_interval": "50ms"}

    def is_locked(self):
        with closing(sqlite3.connect(self.server.folder / self._name / "catalog.db", timeout=0)) as catalog:
            try:
                catalog.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                return True
        return False

    def _current(self, rows):
        return rows if self._mode == "mirror" else fold(changelog_entries(rows, self._key))

    def entries(self, table):
        return changelog_entries(self._lake.rows(f"{self._name}.{table}"), self._key)

    def rows(self, table):
        return self._current(self._lake.rows(f"{self._name}.{table}"))

    def second_opinion(self, table):
        return self._current(self._lake.ask_java("rows", f"{self._name}.{table}"))

    def written(self, table):
        with suppress(NoSuchTableError):
            if snapshot := self._lake.table(f"{self._name}.{table}").current_snapshot():
                return int(snapshot.summary["total-records"]) - int(
                    snapshot.summary["total-position-deletes"]
                )
        return 0

    @contextmanager
    def obstructed(self, table):
        if self.format_version == 3:
            pytest.skip("PyIceberg alters no table of this format")
        name = f"{self._name}.{table}"
        with self._lake.table(name).update_schema() as schema:
            schema.add_column("extra", FixedType(4))
        with self._lake.table(name).update_spec() as spec:
            spec.add_identity("extra")
        yield
        with self._lake.table(name).transaction() as change, change.update_spec() as spec:
            spec.remove_field("extra")

    def tamper(self, table, **keys):
        self._lake.ask_java("rewrite", f"{self._name}.{table}", key=self._key, **keys)


class DiskLake3Sink(DiskLakeSink):
    format_version = 3


class S3LakeSink(DiskLakeSink):
    start_server = Seaweed
    is_locked = Sink.is_locked

    def _open(self, folder):
        return Lake.on_s3(self.server, folder, self.format_version)


class S3Lake3Sink(S3LakeSink):
    format_version = 3


class MongoSink(Sink):
    rows_for_a_while = 150_000
    start_server = ReplicaSet

    def __init__(self, server, name, mode, key):
        self.server = server
        self.url = server.url(name)
        self._database = server.client[name]
        self._mode, self._key = mode, key

    def _read(self, table):
        with self.server.client.start_session(snapshot=True) as session:
            try:
                return list(self._database[table].find(sort={"_id": 1}, session=session))
            except pymongo.errors.OperationFailure as error:
                if error.details["codeName"] != "SnapshotUnavailable":
                    raise
        return self._read(table)

    def entries(self, table):
        return [Entry(row["op"], self._key_of(row), row["after"]) for row in self._read(table)]

    def _key_of(self, change):
        key = (change["key"] or {}).get("_id")
        return key[self._key] if isinstance(key, dict) else key

    def rows(self, table):
        if self._mode == "changelog":
            return fold(self.entries(table))
        rows = self._read(table)
        for row in rows if self._key != "_id" else []:
            del row["_id"]
        return rows

    def written(self, table):
        return self._database[table].count_documents({})

    @contextmanager
    def obstructed(self, table):
        field = "value" if self._mode == "mirror" else "after.value"
        self._database[table].create_index(
            field, name="welcome", unique=True, partialFilterExpression={field: -1}
        )
        yield
        self._database[table].drop_index("welcome")

    def tamper(self, table, changed, removed, invented):
        key, note = ("_id", "note") if self._mode == "mirror" else ("key._id", "after.note")
        self._database[table].update_many({key: changed}, {"$set": {note: "wrong"}})
        self._database[table].delete_many({key: removed})
        row = {"_id": invented, self._key: invented}
        entry = {"_id": -1, "op": "c", "key": {"_id": invented}, "after": row}
        self._database[table].insert_one(row if self._mode == "mirror" else entry)


class KafkaSink(Sink):
    commits_whole = orders_all_keys = False  # Each partition is read by itself.
    rows_for_a_while = 80_000
    start_server = staticmethod(start_kafka)

    def __init__(self, server, name, mode, key):
        self.server = server
        self.url = f"{server.url}/{name}"
        self._name, self._mode, self._key = name, mode, key
        self._read = defaultdict(lambda: ({}, Counter(), [], {}))

    def _row(self, row):
        return json_util.loads(row) if isinstance(row, str) else row

    def _entry(self, record):
        key, value = record.key, record.value
        key = key and (json.loads(key["id"]) if self._key == "_id" else key[self._key])
        if value is None:
            return Entry("d", key, None)
        return (
            Entry("u", key, self._row(value))
            if self._mode == "mirror"
            else Entry(value["op"], key, self._row(value["after"]))
        )

    def entries(self, table):
        """In order of time between truncates, each of which counts once.

        A composite key can change and keep its `id`, with the two records in different partitions. So of
        the keys with the same time, those that begin with a delete come first.
        """
        offsets, truncates, entries, first_ops = self._read[table]
        for message in self.server.read(f"{self._name}.{self._name}.{table}", offsets):
            offsets[message.partition()] = message.offset() + 1
            record = Record.of(message)
            if self._mode == "changelog" and record.raw_value is None and record.headers:
                continue
            entry = self._entry(record)
            truncates[record.partition] += entry.op == "t"
            if entry.op != "t" or record.partition == 0:
                is_later = first_ops.setdefault((record.time, message.key()), entry.op) != "d"
                entries.append(((truncates[record.partition], entry.op != "t", record.time, is_later), entry))
        return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]

    def rows(self, table):
        return fold(self.entries(table))

    def written(self, table):
        return len(self.entries(table))

    @contextmanager
    def obstructed(self, table):
        topic = f"{self._name}.{self._name}.{table}"
        self.server.configure(topic, max_message_bytes="20000")
        yield
        self.server.configure(topic, max_message_bytes="1048588")

    def tamper(self, table, changed, removed, invented):
        topic = f"{self._name}.{self._name}.{table}"
        spelled = f'"id":"{changed}"' if self._key == "_id" else f'"{self._key}":{changed}'
        model = next(
            message
            for message in self.server.read(topic)
            if message.key().endswith(f"{spelled}}}}}".encode())
        )
        key_for = lambda key: (str(key).encode()).join(model.key().rsplit(str(changed).encode(), 1))  # noqa: E731
        producer = self.server.producer()
        producer.produce(topic, model.value().replace(f"row {changed}".encode(), b"wrong"), model.key())
        producer.produce(topic, None, key_for(removed))
        producer.produce(topic, model.value(), key_for(invented))
        producer.flush()


SINKS = [PostgresSink, FileSink, MongoSink, KafkaSink, DiskLakeSink, DiskLake3Sink, S3LakeSink, S3Lake3Sink]
