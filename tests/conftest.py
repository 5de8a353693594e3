import os
import uuid
from pathlib import Path

import pytest

from lab.mongo import ReplicaSet
from lab.postgres import LOGICAL, Postgres
from tests.capture import Capture
from tests.histories.totals import write_totals
from tests.kafka.topics import start_kafka
from tests.mirror import Mirror


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run the crash, model and property tests at full size"
    )
    parser.addoption(
        "--all-pairs", action="store_true", help="run the conformance suite on every source, sink and mode"
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("runs with --long")


def pytest_terminal_summary(terminalreporter):
    write_totals(terminalreporter)


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def kills(long):
    return 30 if long else 14


@pytest.fixture(scope="session")
def mongo(tmp_path_factory):
    with ReplicaSet(tmp_path_factory.mktemp("mongo")) as replica_set:
        yield replica_set


@pytest.fixture(scope="session")
def shared_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(shared_postgres):
    yield shared_postgres
    shared_postgres.drop_databases()


@pytest.fixture
def mirror_of(postgres, tmp_path):
    """Makes a new database on a replica set, and a new one in PostgreSQL to mirror it."""
    made = []

    def make(replica_set, server=postgres):
        made.append(Mirror(replica_set, server, f"db_{uuid.uuid4().hex[:8]}", tmp_path))
        return made[-1]

    yield make
    for mirror in made:
        mirror.close()


@pytest.fixture
def mirror(mirror_of, mongo):
    return mirror_of(mongo)


@pytest.fixture
def own_mongo(tmp_path):
    """For tests that harm the server."""
    with ReplicaSet(tmp_path / "mongo") as replica_set:
        yield replica_set


@pytest.fixture(scope="session")
def origin():
    with Postgres(LOGICAL) as server:
        yield server


@pytest.fixture
def capture_from(postgres, tmp_path):
    return lambda server: Capture(server, postgres, f"db_{uuid.uuid4().hex[:8]}", tmp_path)


@pytest.fixture
def capture(capture_from, origin):
    made = capture_from(origin)
    yield made
    made.close()


@pytest.fixture(scope="session")
def shared_broker(tmp_path_factory):
    with start_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture
def broker(shared_broker):
    yield shared_broker
    shared_broker.delete(*(topic for topic in shared_broker.topics() if not topic.startswith("__")))


@pytest.fixture
def data():
    if "LOGWAKE_TEST_DATA" not in os.environ:
        pytest.skip("LOGWAKE_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["LOGWAKE_TEST_DATA"])
