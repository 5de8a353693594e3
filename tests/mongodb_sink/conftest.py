import uuid

import bson
import pytest
from bson.raw_bson import RawBSONDocument

from tests.pipeline import Pipeline


class Copy(Pipeline):
    """From one database to another."""

    def __init__(self, origin, target, folder):
        name = f"db_{uuid.uuid4().hex[:8]}"
        self.source, self.target = origin.client[name], target.client[f"{name}_copy"]
        super().__init__(origin.url(name), target.url(f"{name}_copy"), folder / f"{name}.json")

    def assert_same_bytes(self):
        def stored(database, name):
            raw = bson.CodecOptions(document_class=RawBSONDocument)
            return sorted(document.raw for document in database.get_collection(name, raw).find())

        names = self.source.list_collection_names()
        assert names
        for name in names:
            assert stored(self.target, name) == stored(self.source, name), name
        self.assert_verified()


@pytest.fixture
def copy(mongo, tmp_path):
    return Copy(mongo, mongo, tmp_path)


@pytest.fixture
def copy_into(mongo, tmp_path):
    return lambda target: Copy(mongo, target, tmp_path)
