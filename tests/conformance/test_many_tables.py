import time

from lab.host import open_sockets
from tests.conformance.rows import filled
from tests.conformance.sinks import DiskLakeSink, KafkaSink
from tests.conformance.sources import SOURCES as WITH_ROWS
from tests.conformance.sources import KafkaSource

SOURCES = [*WITH_ROWS, KafkaSource]
QUICK = {"PostgresSource-PostgresSink-mirror"}
TABLES = [f"t{number}" for number in range(500)]
MOST_SOCKETS = 50


def test_500_tables_keep_to_the_memory_limit_and_to_a_few_connections(pair):
    sockets, mebibytes = 0, 0

    def catch_up():
        nonlocal sockets, mebibytes
        with pair.start("--once") as running:
            began = time.monotonic()
            while running.process.poll() is None:
                sockets = max(sockets, open_sockets(running.process.pid))
                mebibytes = max(mebibytes, running.peak_mebibytes())
                time.sleep(0.02)
            assert running.process.returncode == 0, running.log
        print(f"{time.monotonic() - began:.0f} s; so far {sockets} sockets and {mebibytes:.0f} MiB")

    for table in TABLES:
        filled(pair, table, count=100)
    catch_up()
    for table in TABLES:
        pair.source.update(table, 1, value=-1)
        pair.source.delete(table, 2)
    catch_up()

    assert 0 < sockets <= MOST_SOCKETS
    assert 0 < mebibytes <= (600 if isinstance(pair.sink, DiskLakeSink) else 300)
    compared = TABLES[::25] if isinstance(pair.sink, KafkaSink) else TABLES  # A consumer is slow to start.
    assert [table for table in compared if pair.differences(table)] == []
