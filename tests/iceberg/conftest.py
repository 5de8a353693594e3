import pytest

from lab.lake import Lake
from lab.seaweed import Seaweed
from tests.iceberg.bucket import Bucket
from tests.iceberg.lakes import Filling
from tests.iceberg.proxy import Proxy

QUICK = ["disk-2", "s3-3"]


def pytest_generate_tests(metafunc):
    if "each_lake" in metafunc.fixturenames:
        kinds = [*QUICK, "disk-3", "s3-2"] if metafunc.config.getoption("--long") else QUICK
        metafunc.parametrize("each_lake", kinds, indirect=True)


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def lake(tmp_path):
    return Lake.on_disk(tmp_path / "lake")


@pytest.fixture
def seaweed_lake(seaweed, tmp_path):
    return Lake.on_s3(seaweed, tmp_path / "index")


@pytest.fixture
def each_lake(request, tmp_path):
    place, version = request.param.split("-")
    if place == "disk":
        return Lake.on_disk(tmp_path / "lake", int(version))
    return Lake.on_s3(request.getfixturevalue("seaweed"), tmp_path / "index", int(version))


@pytest.fixture
def fill(capture, tmp_path):
    """Makes a pipeline from PostgreSQL to a lake."""
    return lambda lake, **settings: Filling(capture, lake, tmp_path, **settings)


@pytest.fixture
def proxy(seaweed):
    with Proxy(seaweed) as server:
        yield server


@pytest.fixture
def bucket(seaweed):
    with Bucket(seaweed) as server:
        yield server


@pytest.fixture
def proxied(proxy, seaweed, seaweed_lake, fill):
    """A pipeline whose catalog lies behind the proxy."""
    seaweed_lake.url = seaweed_lake.url.replace(seaweed.catalog_url, proxy.url)
    del seaweed_lake.settings["catalog"]
    return fill(seaweed_lake)
