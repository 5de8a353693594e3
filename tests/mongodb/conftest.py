import pytest

from lab.mongo import Mongod


@pytest.fixture(scope="session")
def lone_server(tmp_path_factory):
    with Mongod(tmp_path_factory.mktemp("standalone")) as server:
        yield server


@pytest.fixture
def standalone(mirror_of, lone_server):
    return mirror_of(lone_server)
