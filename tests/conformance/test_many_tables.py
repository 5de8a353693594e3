import time

from lab.host import open_sockets
from tests.conformance.rows import filled
from tests.conformance.sinks import DiskLakeSink
from tests.conformance.sources import SOURCES as WITH_ROWS
from tests.conformance.sources import KafkaSource

SOURCES = [*WITH_ROWS, KafkaSource]
QUICK = {"PostgresSource-PostgresSink-mirror"}
TABLES = [f"t{number}" for number in range(500)]
MOST_SOCKETS = 50


def test_500_tables_keep_to_the_memory_limit_and_to_a_few_connections(pair, record_property):
    sockets, mebibytes = 0, 0

    def catch_up():
        nonlocal sockets, mebibytes
        with pair.start("--once") as running:
            while running.process.poll() is None:
                sockets = max(sockets, open_sockets(running.process.pid))
                mebibytes = max(mebibytes, running.peak_mebibytes())
                time.sleep(0.02)
            assert running.process.returncode == 0, running.log

    for table in TABLES:
        filled(pair, table, count=100)
    catch_up()
    for table in TABLES:
        pair.source.update(table, 1, value=-1)
        pair.source.delete(table, 2)
    catch_up()

    record_property("peaks", f"{sockets} sockets, {mebibytes:.0f} MiB")
    assert 0 < sockets <= MOST_SOCKETS
    assert 0 < mebibytes <= (600 if isinstance(pair.sink, DiskLakeSink) else 300)
    assert [table for table in TABLES if pair.differences(table)] == []
