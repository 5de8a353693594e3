"""A relay stops forwarding without closing, and a server works for long without a word."""

import itertools
import time
from contextlib import ExitStack, contextmanager

import pytest

from lab import logwake
from lab.host import LOOPBACK, free_port, wait_until
from lab.relay import Relay, kafka_listener
from tests.conformance import sinks, sources
from tests.conformance.conftest import Pair, server_for
from tests.conformance.rows import filled, rows
from tests.crashes import repeating
from tests.kafka.topics import Capturing, start_kafka
from tests.monitor.endpoint import LISTEN, Endpoint

__all__ = ["server_for"]


def assert_recovers(relay, running, write, has_caught_up):
    write()
    running.wait_until(has_caught_up, "a change before the silence")
    relay.silence_open_connections()
    began = time.monotonic()
    write()
    running.wait_until(has_caught_up, "a change after the silence", seconds=55)
    print(f"recovered after {time.monotonic() - began:.1f} s")


@pytest.mark.parametrize(
    ("source", "sink", "silent"),
    [
        (sources.PostgresSource, sinks.FileSink, "source"),
        (sources.MySqlSource, sinks.FileSink, "source"),
        (sources.MongoSource, sinks.FileSink, "source"),
        (sources.PostgresSource, sinks.PostgresSink, "sink"),
        (sources.PostgresSource, sinks.MongoSink, "sink"),
        pytest.param(sources.PostgresSource, sinks.S3Lake3Sink, "s3", marks=pytest.mark.long),
        pytest.param(sources.PostgresSource, sinks.S3Lake3Sink, "sink", marks=pytest.mark.long),
        pytest.param(sources.MariaDbSource, sinks.FileSink, "source", marks=pytest.mark.long),
        pytest.param(sources.PolledSource, sinks.FileSink, "source", marks=pytest.mark.long),
        pytest.param(sources.ShardedSource, sinks.FileSink, "source", marks=pytest.mark.long),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_silent_connection_is_replaced(server_for, tmp_path, source, sink, silent):
    name = f"db_{free_port()}"
    source = source(server_for(source), name)
    sink = sink(server_for(sink), name, "changelog", source.key)
    pair = Pair(source, sink, "changelog", tmp_path / "pipeline.json")
    with ExitStack() as stack:
        stack.callback(source.close)
        relay = stack.enter_context(
            Relay.to(sink.server.s3_url if silent == "s3" else {"source": source, "sink": sink}[silent].url)
        )
        file = tmp_path / "pipeline.json"
        file.write_text(relay.before(file.read_text()))
        urls = [
            relay.before(side.url) if silent == which else side.url
            for which, side in [("source", source), ("sink", sink)]
        ]
        filled(pair)
        running = stack.enter_context(
            logwake.Running("run", "-c", str(file), "--from", urls[0], "--to", urls[1])
        )
        running.wait_until(lambda: sink.written("t") == 10, "the copy")
        keys = itertools.count(10)
        assert_recovers(
            relay, running, lambda: source.insert("t", rows([next(keys)])), lambda: not pair.differences("t")
        )
        assert sink.written("t") == 12


@contextmanager
def broker_behind_relay(folder):
    hidden, shown = free_port(), free_port()
    with start_kafka(folder, kafka_listener(hidden, shown)) as broker, Relay(hidden, shown) as relay:
        yield broker, relay


@pytest.mark.parametrize("silent", ["source", "sink"])
def test_a_silent_connection_to_kafka_is_replaced(capture, tmp_path, silent):
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1)")
    with broker_behind_relay(tmp_path / "kafka") as (broker, relay):
        out = Capturing(capture.source_url, broker, tmp_path, "shop")
        onward = out.onward(capture.sink_url)
        if silent == "sink":
            out.sink_url = f"kafka://{LOOPBACK}:{relay.port}"
        else:
            onward.source_url = f"kafka://{LOOPBACK}:{relay.port}/shop"
        with out.running() as publishing, logwake.Running(*onward.arguments("run")) as reading:
            running = publishing if silent == "sink" else reading
            assert_recovers(relay, running, lambda: capture.run("UPDATE t SET v = v + 1"), capture.is_equal)


@pytest.mark.parametrize("silent", ["source", "sink"])
def test_a_process_that_is_cut_off_is_not_ready_and_its_standby_takes_over(two, silent):
    with Relay.to(getattr(two, f"{silent}_url")) as relay:
        cut_off = [relay.before(word) for word in two.arguments("run", *LISTEN)]
        with logwake.Running(*cut_off) as active:
            active.wait_until_started()
            endpoint = Endpoint(active)
            with logwake.Running(*two.arguments("run", "--standby")) as standby:
                standby.wait_for_log("standing by")
                assert endpoint.get("/readyz")[0] == 200
                relay.silence_all()
                two.run("UPDATE t SET v = 2")
                wait_until(lambda: endpoint.get("/readyz")[0] == 503, "the probe to fail")
                standby.wait_until(two.is_equal, "the standby")
                assert "taking over" in standby.log


def test_a_long_statement_in_postgresql_is_not_taken_for_silence(two):
    two.sink.execute("""
        CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(18); RETURN NEW; END';
        CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow();
        ALTER TABLE t ENABLE ALWAYS TRIGGER slow""")
    with two.running(*LISTEN) as running:
        endpoint, probes = Endpoint(running), set()
        two.run("INSERT INTO t VALUES (2, 2)")
        with repeating(lambda: (probes.add(endpoint.get("/readyz")[0]), time.sleep(0.2))):
            running.wait_until(two.is_equal, "the row")
        assert probes == {200}
        assert "stopped answering" not in running.log


def test_a_long_command_in_mongodb_is_not_taken_for_silence(mirror):
    mirror.source.t.insert_one({"_id": 1})
    slow = {"$function": {"body": "function() { sleep(15000); return true; }", "args": [], "lang": "js"}}
    mirror.configure(tables=[{"name": "t", "filter": {"$expr": slow}}])
    assert "trying again" not in mirror.catch_up("--read", "snapshot")
    assert mirror.count("t") == 1
