import uuid

import pytest

from tests.query.database import Database


@pytest.fixture
def db(mongo):
    return Database(mongo, f"db_{uuid.uuid4().hex[:8]}")
