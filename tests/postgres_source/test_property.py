"""Random types, values and DDL. A pipeline that followed the log, a fresh copy and the source must agree."""

import itertools
import random
from contextlib import suppress

import psycopg

from tests.capture import fold, large, texts
from tests.postgres_source.values import SET_UP, VALUES, literal

NAMES = "abcdefg"


class Writer:
    def __init__(self, capture, rng):
        self.capture, self.rng = capture, rng
        self.ids = itertools.count(1)
        self.types = {name: rng.choice(list(VALUES)) for name in rng.sample(NAMES, 4)}
        key = rng.choice(["PRIMARY KEY", "PRIMARY KEY", "PRIMARY KEY DEFERRABLE", ""])
        columns = ", ".join(f"{name} {kind}" for name, kind in self.types.items())
        capture.run(*SET_UP, f"CREATE TABLE t (id int {key}, body text, {columns})")
        if key != "PRIMARY KEY":
            capture.run("ALTER TABLE t REPLICA IDENTITY FULL")

    def value(self, kind):
        return literal(self.rng.choice([*VALUES[kind], None]))

    def write(self):
        rng = self.rng
        some = f"WHERE id % 3 = {rng.randrange(3)}"
        name = rng.choice(list(self.types))
        values = ", ".join(map(self.value, self.types.values()))
        body = rng.choice([large(rng.random()), "'short'"])
        insert = (
            f"INSERT INTO t (id, body, {', '.join(self.types)}) VALUES ({next(self.ids)}, {body}, {values})"
        )
        others = [
            f"UPDATE t SET {name} = {self.value(self.types[name])} {some}",
            f"UPDATE t SET id = -id {some}",
            f"DELETE FROM t {some} AND id % 2 = 0",
        ]
        with suppress(psycopg.errors.UniqueViolation):
            self.capture.run(rng.choice([insert, insert, insert, *others]))

    def alter(self):
        rng, types = self.rng, self.types
        name, other, kind = rng.choice(list(types)), rng.choice(NAMES), rng.choice(list(VALUES))
        action = rng.choice(["add", "add", "drop", "rename", "retype", "text", "other"])
        if action == "add" and other not in types:
            types[other] = kind
            self.capture.run(f"ALTER TABLE t ADD {other} {kind} DEFAULT {self.value(kind)}")
        elif action == "drop" and len(types) > 1:
            del types[name]
            self.capture.run(f"ALTER TABLE t DROP {name}")
        elif action == "rename" and other not in types:
            types[other] = types.pop(name)
            self.capture.run(f"ALTER TABLE t RENAME {name} TO {other}")
        elif action in ("retype", "text"):
            types[name] = kind if action == "retype" else "text"
            using = f"{self.value(kind)}::{kind}" if action == "retype" else f"{name}::text"
            self.capture.run(
                f"ALTER TABLE t ALTER {name} DROP DEFAULT, ALTER {name} TYPE {types[name]} USING {using}"
            )
        elif action == "other":
            self.capture.run(
                rng.choice(["TRUNCATE t", "VACUUM FULL t", "ALTER TABLE t REPLICA IDENTITY FULL"])
            )


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(150 if metafunc.config.getoption("--long") else 6))


def test_copy_log_and_source_agree(capture, seed):
    rng = random.Random(seed)
    writer = Writer(capture, rng)
    files = capture.files()
    changelog = capture.files(name="changelog")
    changelog.sink_url = capture.sink_url
    changelog.configure(name="changelog", sink={"mode": "changelog", "namespace": "log"})
    for turn in range(7):
        for _ in range(rng.randint(4, 14)):
            writer.alter() if rng.random() < 0.15 else writer.write()
        # Each lags by a different amount.
        for pipeline in (capture, files, changelog):
            if turn in (0, 6) or rng.random() < 0.5:
                pipeline.catch_up()
                if pipeline is capture:
                    assert texts(capture.sink, "public.t") == texts(capture.source, "public.t")

    copy = capture.files("--read", "snapshot", name="copy")
    copy.catch_up()
    assert fold(files.lines(parse_float=str)) == fold(copy.lines(parse_float=str))
    for pipeline in (capture, files, changelog):
        pipeline.assert_verified()
