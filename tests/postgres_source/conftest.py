import pytest

from lab.postgres import LOGICAL, Postgres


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
