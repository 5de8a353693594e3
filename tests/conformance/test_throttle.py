import time

from tests.conformance.rows import filled

QUICK = {"MongoSource-FileSink-mirror", "MySqlSource-PostgresSink-mirror"}


def test_a_copy_keeps_to_its_rate(pair):
    filled(pair, count=6000)
    pair.configure(source={"max_rows_per_second": 2000})
    began = time.monotonic()
    with pair.start() as running:
        running.wait_until(lambda: pair.sink.written("t") > 0, "the first piece")
        # A slow machine only lowers the left side.
        while (written := pair.sink.written("t")) < 6000:
            assert written <= 2000 * (time.monotonic() - began) + 1000
            assert running.process.poll() is None, running.log
    assert pair.differences("t") == []
