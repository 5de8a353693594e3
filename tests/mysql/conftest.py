import itertools
import uuid
from contextlib import ExitStack

import pytest

from lab.mysql import MariaDb, MySql
from tests.mysql.shop import Shop, require_mariadb

FLAVOURS = {"mysql": MySql, "mariadb": MariaDb}


@pytest.fixture(params=FLAVOURS)
def flavour(request):
    if request.param == "mariadb":
        require_mariadb()
    return FLAVOURS[request.param]


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    servers = {}
    with ExitStack() as stack:

        def server(flavour):
            if flavour not in servers:
                servers[flavour] = stack.enter_context(flavour(tmp_path_factory.mktemp("mysql")))
            return servers[flavour]

        yield server


@pytest.fixture
def own_server(flavour, tmp_path):
    """For tests that harm a server, or need one with other settings."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda *settings: stack.enter_context(flavour(tmp_path / f"server{next(numbers)}", settings))


@pytest.fixture
def shop_on(postgres, tmp_path):
    return lambda server: Shop(server, postgres, f"db_{uuid.uuid4().hex[:8]}", tmp_path)


@pytest.fixture
def shop(shop_on, shared_server, flavour):
    return shop_on(shared_server(flavour))


@pytest.fixture
def table(shop):
    """With a table `t` of three rows."""
    shop.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int, note varchar(20))",
        "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c')",
    )
    return shop


only_mysql = pytest.mark.parametrize("flavour", ["mysql"], indirect=True)
only_mariadb = pytest.mark.parametrize("flavour", ["mariadb"], indirect=True)
mariadb_when_long = pytest.mark.parametrize(
    "flavour", ["mysql", pytest.param("mariadb", marks=pytest.mark.long)], indirect=True
)
