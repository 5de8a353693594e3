import pytest

from tests.kafka.topics import Capturing
from tests.mysql.conftest import shared_server, shop_on

__all__ = ["shared_server", "shop_on"]


@pytest.fixture
def publisher(broker, tmp_path):
    """Makes a pipeline from a test's database into topics that are named for it."""
    return lambda side, *arguments, suffix="": Capturing(
        side.source_url, broker, tmp_path, side.name + suffix, *arguments
    )


@pytest.fixture
def table(capture):
    """With a table `t` of twenty rows."""
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int, note text)",
        "INSERT INTO t SELECT n, n, 'row ' || n FROM generate_series(1, 20) n",
    )
    return capture
