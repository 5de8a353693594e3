import uuid

import pytest

from lab.postgres import LOGICAL, Postgres
from tests.capture import Capture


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


@pytest.fixture
def own_capture(capture_from):
    """For tests that harm the source's server."""
    with Postgres(LOGICAL) as server:
        made = capture_from(server)
        yield made
        made.close()


@pytest.fixture
def table(capture):
    """With a table `t` of three rows, mirrored already."""
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    capture.catch_up()
    return capture


@pytest.fixture
def recent(capture):
    if capture.source.info.server_version < 180_000:
        pytest.skip("needs PostgreSQL 18")
