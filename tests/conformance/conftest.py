import itertools
import uuid
from contextlib import ExitStack

import pytest

from lab import logwake
from tests.conformance.connectors import MODES, SINKS, SOURCES


class Pair:
    def __init__(self, source, sink, mode):
        self.source = source
        self.sink = sink
        self.mode = mode
        self._pipeline = ["--from", source.url, "--to", sink.url, "--mode", mode]

    def start(self, *more):
        return logwake.Running("run", *self._pipeline, *more)

    def command(self, name, *more):
        return logwake.run(name, *self._pipeline, *more)

    def count(self, table):
        return len(self.sink.rows(table))

    def catch_up(self, *more):
        with self.start("--once", *more) as running:
            assert running.process.wait(300) == 0, running.log
            return running.log

    def _ordered(self, rows):
        present = ({name: value for name, value in row.items() if value is not None} for row in rows if row)
        return sorted(present, key=lambda row: row[self.source.key])

    def differences(self, table):
        wanted, found = self._ordered(self.source.rows(table)), self._ordered(self.sink.rows(table))
        if len(wanted) != len(found):
            return [f"{len(found)} rows mirror {len(wanted)}"]
        return [(a, b) for a, b in zip(wanted, found, strict=True) if a != b][:10]


@pytest.fixture(scope="session")
def server_for(tmp_path_factory):
    servers = {}
    with ExitStack() as stack:

        def server(connector):
            if connector not in servers:
                servers[connector] = stack.enter_context(
                    connector.start_server(tmp_path_factory.mktemp("server"))
                )
            return servers[connector]

        yield server


@pytest.fixture(
    params=list(itertools.product(SOURCES, SINKS, MODES)),
    ids=lambda case: f"{case[0].__name__}-{case[1].__name__}-{case[2]}",
)
def pair(request, server_for):
    source, sink, mode = request.param
    name = f"db_{uuid.uuid4().hex[:8]}"
    made = Pair(source(server_for(source), name), sink(server_for(sink), name, mode, source.key), mode)
    yield made
    made.source.close()
