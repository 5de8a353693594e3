"""What the conformance suite needs of each source. A new one adds a class here, and joins every test.

Rows are dictionaries with an integer `id`, and integers or text in their other columns.
"""

import json
import re
import threading
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import psycopg
import pymongo
import pymysql

from lab import logwake, oracle
from lab.mongo import Cluster, Mongod, ReplicaSet
from lab.mysql import MariaDb, MySql
from lab.postgres import LOGICAL, Postgres, connect
from tests.crashes import repeating
from tests.kafka.topics import start_kafka
from tests.mongodb.shards import Mover
from tests.mysql.shop import require_mariadb

CHUNKS = [0, 5, 25, 5000, 20_000]


class Source:
    has_log = True
    has_rows = True  # Otherwise it is all changes, and its processes share the work.
    keeps_transactions = True

    def settings(self):
        return {}

    def settle(self):
        """Returns once Logwake can read what has been written."""

    def close(self):
        """It leaves nothing that other tests would meet."""


class MongoSource(Source):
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


class ShardedSource(MongoSource):
    """Its chunks move from shard to shard all the time."""

    start_server = Cluster
    keeps_transactions = False  # Each shard logs its own part.

    def __init__(self, server, name):
        super().__init__(server, name)
        self._sharded = []
        self._stack = ExitStack()
        self.mover = Mover(server.client, self._sharded, lambda rng: {"_id": rng.choice(CHUNKS)})
        self._stack.enter_context(repeating(self.mover.move_one))

    def create(self, table):
        name = f"{self._database.name}.{table}"
        # The mover already knows the name of a collection that is created again.
        with self.mover.moving if name in self._sharded else nullcontext():
            self.server.client.admin.command("shardCollection", name, key={"_id": 1})
            for bound in CHUNKS[1:]:
                self.server.client.admin.command("split", name, middle={"_id": bound})
        self._sharded.append(name)

    def now(self):
        return self._database.command("dbStats")["$clusterTime"]["clusterTime"]

    def close(self):
        self._stack.close()


class PolledSource(MongoSource):
    has_log = keeps_transactions = False
    start_server = Mongod

    def settings(self):
        return {"read": "poll", "poll": {"interval": "50ms", "reconcile_every": "500ms"}}

    def transaction(self):
        return nullcontext()

    def now(self):
        """There is no log to find a place in."""


class SqlSource(Source):
    def create(self, table):
        self.run(f"CREATE TABLE {table} (id bigint PRIMARY KEY, value bigint, note text)")

    def update(self, table, key, **values):
        assignments = ", ".join(f"{name} = %s" for name in values)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = %s", *values.values(), key)

    def delete(self, table, key):
        self.run(f"DELETE FROM {table} WHERE id = %s", key)

    def drop(self, table):
        self.run(f"DROP TABLE {table}")


class PostgresSource(SqlSource):
    key = "id"
    copies_moved_rows_again = True  # It is scanned by place, and an update gives a row a new one.
    transient_errors = psycopg.OperationalError
    case_blind_text = "text COLLATE case_blind"

    @staticmethod
    def start_server(_folder):
        return Postgres(LOGICAL)

    def __init__(self, server, name):
        self.server = server
        self.url = self._own_url = server.create_database(name)
        self._name = name
        self._local = threading.local()
        self.run(f"CREATE SCHEMA {name}")
        self.run(
            "CREATE COLLATION case_blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )

    @property
    def _connection(self):
        with suppress(AttributeError):
            if self._local.started is self.server.process and not self._local.connection.closed:
                return self._local.connection
        self._local.connection = connect(f"{self._own_url}?options=-csearch_path%3D{self._name}")
        self._local.started = self.server.process
        return self._local.connection

    def run(self, statement, *parameters):
        return self._connection.execute(statement, parameters or None)

    def log_old_rows(self, table):
        self.run(f"ALTER TABLE {table} REPLICA IDENTITY FULL")

    def insert(self, table, rows):
        self.run(
            f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)", json.dumps(rows)
        )

    def update(self, table, key, **values):
        added = values.keys() - {"value", "note"}
        for name in added - oracle.column_types(self._connection, self._name, table).keys() if added else []:
            self.run(f"ALTER TABLE {table} ADD {name} bigint")
        super().update(table, key, **values)

    def rename(self, table, to):
        self.run(f"ALTER TABLE {table} RENAME TO {to}")

    def transaction(self):
        return self._connection.transaction()

    def rows(self, table):
        return oracle.read_rows(self._connection, self._name, table)

    def now(self):
        """Also has the server keep its own account from the first call on, through another decoder."""
        self.run(
            """SELECT pg_create_logical_replication_slot(%s, 'test_decoding')
               WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = current_database())""",
            self._name,
        )
        return self.run("SELECT pg_current_wal_insert_lsn()::text").fetchone()[0]

    def history(self, table, since):
        letters = {"INSERT": "c", "UPDATE": "u", "DELETE": "d"}
        lines = self.run(
            "SELECT data FROM pg_logical_slot_peek_changes(%s, NULL, NULL) WHERE lsn >= %s::pg_lsn",
            self._name,
            since,
        )
        found = (re.match(rf"table \w+\.{table}: (\w+): id\[bigint\]:(\d+)", line) for (line,) in lines)
        return [(letters[match[1]], int(match[2])) for match in found if match]

    def close(self):
        self.server.drop_database(self._name)


class TwoServers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.broker = self.enter_context(start_kafka(folder))
        self.postgres = self.enter_context(Postgres(LOGICAL))


class KafkaSource(PostgresSource):
    """Another pipeline publishes a PostgreSQL database, which stays the oracle."""

    start_server = TwoServers
    has_rows = keeps_transactions = False

    def __init__(self, servers, name):
        super().__init__(servers.postgres, name)
        self.url = f"{servers.broker.url}/{name}"
        self._capture = ["run", "--from", self._own_url, "--to", self.url]
        self._running = None

    def settle(self):
        if self._running:
            self._running.stop()
        logwake.run(*self._capture, "--once").check_returncode()
        self._running = logwake.Running(*self._capture)

    def close(self):
        if self._running:
            self._running.stop()
        super().close()


class MySqlSource(SqlSource):
    key = "id"
    copies_moved_rows_again = False
    transient_errors = pymysql.OperationalError, pymysql.InterfaceError
    case_blind_text = "varchar(20) COLLATE utf8mb4_general_ci"

    @staticmethod
    def start_server(folder):
        return MySql(folder)

    def __init__(self, server, name):
        self.server = server
        self.url = server.url(name)
        self._name = name
        self._local = threading.local()
        self._audited = set()
        server.run(f"CREATE DATABASE {name}", f"CREATE DATABASE {name}_audit")
        self.run(f"CREATE TABLE {name}_audit.log (n serial, source text, op char, id bigint)")

    @property
    def _connection(self):
        with suppress(AttributeError):
            if self._local.started is self.server.process and self._local.connection.open:
                return self._local.connection
        self._local.connection = self.server.connect(self._name)
        self._local.started = self.server.process
        return self._local.connection

    def run(self, statement, *parameters):
        cursor = self._connection.cursor(pymysql.cursors.DictCursor)
        cursor.execute(statement, parameters or None)
        return cursor.fetchall()

    def log_old_rows(self, table):
        """It always does."""

    def insert(self, table, rows):
        statement = f"INSERT INTO {table} (id, value, note) VALUES (%(id)s, %(value)s, %(note)s)"
        self._connection.cursor().executemany(statement, rows)

    def update(self, table, key, **values):
        for name in values.keys() - {"value", "note"}:
            if not self.run(f"SHOW COLUMNS FROM {table} LIKE %s", name):
                self.run(f"ALTER TABLE {table} ADD {name} bigint")
        super().update(table, key, **values)

    def rename(self, table, to):
        self.run(f"RENAME TABLE {table} TO {to}")

    @contextmanager
    def transaction(self):
        self._connection.begin()
        yield
        self._connection.commit()

    def rows(self, table):
        return list(self.run("SHOW TABLES LIKE %s", table) and self.run(f"SELECT * FROM {table}"))

    def now(self):
        """Also has triggers keep an account of their own from the first call on."""
        log = f"{self._name}_audit.log"
        for table in {name for row in self.run("SHOW TABLES") for name in row.values()} - self._audited:
            self._audited.add(table)
            for event, op, row in [("INSERT", "c", "NEW"), ("UPDATE", "u", "NEW"), ("DELETE", "d", "OLD")]:
                changed = "NOT NEW.value <=> OLD.value" if op == "u" else "TRUE"
                self.run(f"""CREATE TRIGGER {table}_{op} AFTER {event} ON {table} FOR EACH ROW
                    INSERT INTO {log} (source, op, id) SELECT '{table}', '{op}', {row}.id WHERE {changed}""")
        return self.run(f"SELECT coalesce(max(n), 0) AS n FROM {log}")[0]["n"]

    def history(self, table, since):
        query = f"SELECT op, id FROM {self._name}_audit.log WHERE source = %s AND n > %s ORDER BY n"
        return [(row["op"], row["id"]) for row in self.run(query, table, since)]


class MariaDbSource(MySqlSource):
    @staticmethod
    def start_server(folder):
        require_mariadb()
        return MariaDb(folder)


SQL_SOURCES = [PostgresSource, MySqlSource, MariaDbSource]
SOURCES = [MongoSource, ShardedSource, PolledSource, *SQL_SOURCES]
