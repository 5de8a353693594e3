"""A changelog is written all through each kind of trouble, and afterwards holds each change once."""

import itertools
import signal
import time
from contextlib import contextmanager

import pytest

from lab.postgres import LOGICAL, Postgres, connect
from tests.crashes import repeating


def as_changelogs(side, **source):
    side.configure(source=source, sink={"mode": "changelog"})
    side.run(*(f"CREATE TABLE {table} (id int PRIMARY KEY, v varchar(5))" for table in "tu"))
    side.catch_up()


def changes(side, table):
    return side.in_sink(f"SELECT _op, id FROM {table} ORDER BY _seq")


def await_more(side, running, table):
    count = len(changes(side, table))
    running.wait_until(lambda: len(changes(side, table)) > count + 10, f"more changes in {table}")


@contextmanager
def each_change_once(side):
    keys = itertools.count()

    def write():
        key = next(keys)
        for table in "tu":
            side.run(
                f"INSERT INTO {table} (id) VALUES ({key})", f"UPDATE {table} SET v = 'a' WHERE id = {key}"
            )
        time.sleep(0.01)

    with side.running() as running:
        with repeating(write):
            await_more(side, running, "t")
            yield running
            await_more(side, running, "t")
        wanted = [(op, key) for key in range(next(keys)) for op in "cu"]
        running.wait_until(
            lambda: not side.pause_of() and all(changes(side, table)[-1] == wanted[-1] for table in "tu"),
            "the end",
        )
    assert changes(side, "t") == changes(side, "u") == wanted


def test_through_a_view_that_keeps_a_column_from_widening(capture):
    role = f"{capture.name}_writer"
    analyst = capture.sink
    analyst.execute(f"CREATE ROLE {role} LOGIN; ALTER DATABASE {capture.name} OWNER TO {role}")
    capture.sink_url = capture.sink_url.replace("postgres@", f"{role}@")
    as_changelogs(capture)
    analyst.execute("CREATE SCHEMA marts; CREATE VIEW marts.report AS SELECT v FROM t")
    with each_change_once(capture) as running:
        capture.as_superuser("ALTER TABLE t ALTER v TYPE varchar(45)")
        assert "marts.report" in capture.await_pause(running)["cause"]
        await_more(capture, running, "u")
        analyst.execute("DROP VIEW marts.report")


def test_through_a_long_reader_and_a_new_column(capture):
    as_changelogs(capture)
    with each_change_once(capture) as running, connect(capture.sink_url) as analyst, analyst.transaction():
        analyst.execute("TABLE t")
        capture.as_superuser("ALTER TABLE t ADD w int")
        assert f"session {analyst.info.backend_pid}" in capture.await_pause(running)["cause"]
        await_more(capture, running, "u")


def test_through_reloads(capture):
    as_changelogs(capture)
    with each_change_once(capture) as running:
        for workers in (1, 2):
            starts = running.log.count("is running")
            capture.configure(source={"workers": workers}, sink={"mode": "changelog"})
            running.process.send_signal(signal.SIGHUP)
            running.wait_until(lambda starts=starts: running.log.count("is running") > starts, "the reload")


def test_through_a_changed_password(capture_from, tmp_path):
    with Postgres(LOGICAL) as server:
        capture = capture_from(server)
        capture.run(f"ALTER ROLE {capture.name} PASSWORD 'first'")
        rules = server.data / "pg_hba.conf"
        rules.write_text(f"host all {capture.name} all scram-sha-256\n" + rules.read_text())
        capture.as_superuser("SELECT pg_reload_conf()")
        (file := tmp_path / "password").write_text("first")
        as_changelogs(capture, password_file=str(file))
        with each_change_once(capture) as running:
            capture.as_superuser(f"ALTER ROLE {capture.name} PASSWORD 'second'")
            capture.as_superuser("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots")
            running.wait_for_log("password authentication failed")
            file.write_text("second")


@pytest.mark.parametrize("flavour", ["mysql"], indirect=True)
def test_through_offline_mode(own_server, shop_on):
    shop = shop_on(own_server())
    as_changelogs(shop)
    with each_change_once(shop) as running:
        shop.origin.run("SET GLOBAL offline_mode = ON")
        running.wait_for_log("offline_mode = OFF")
        shop.origin.run("SET GLOBAL offline_mode = OFF")
