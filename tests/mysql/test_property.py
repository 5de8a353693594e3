"""Random types, values and DDL: the copy, the log and the source agree."""

import itertools
import random

import pymysql

from tests.capture import Files
from tests.mysql import values

NUMBER = "int NOT NULL DEFAULT 7", lambda: "1"


class Table:
    def __init__(self, shop, rng):
        self.shop, self.rng = shop, rng
        self._numbers = itertools.count(1)
        kinds = values.kinds(rng, shop.is_mariadb)
        rng.shuffle(kinds)
        self.columns = {self.name(): kind for kind in kinds}
        declared = ", ".join(f"`{name}` {kind}" for name, (kind, _) in self.columns.items())
        key = rng.choice(["PRIMARY KEY", "PRIMARY KEY", "NOT NULL UNIQUE", ""])
        shop.run(
            "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:30'",
            f"CREATE TABLE t (id int {key}, {declared})",
        )

    def name(self):
        return f"c{next(self._numbers)}{self.rng.choice(['', ' é', 'X'])}"

    def value(self, column):
        kind, make = self.columns[column]
        return "NULL" if self.rng.random() < 0.1 and kind != NUMBER[0] else make()

    def write(self):
        rng = self.rng
        some = rng.sample(sorted(self.columns), 4)
        row = f"id % 5 = {rng.randrange(5)}"
        names = ", ".join(f"`{name}`" for name in self.columns)
        cells = ", ".join(map(self.value, self.columns))
        insert = f"INSERT INTO t (id, {names}) VALUES ({next(self._numbers)}, {cells})"
        update = "UPDATE t SET " + ", ".join(f"`{name}` = {self.value(name)}" for name in some)
        others = [
            f"{update} WHERE {row}",
            f"{update}, id = -id WHERE {row}",
            f"DELETE FROM t WHERE {row} LIMIT 1",
        ]
        self.shop.run(rng.choice([insert] * 3 + others))

    def alter(self):
        rng = self.rng
        old, new = rng.choice(sorted(self.columns)), self.name()
        kind = rng.choice(values.kinds(rng, self.shop.is_mariadb))
        place = rng.choice(["", "FIRST", "AFTER id"])
        clause, gone, added = rng.choice(
            [
                (f"ADD `{new}` {kind[0]} {place}", None, {new: kind}),
                (f"ADD `{new}` {NUMBER[0]} {place}", None, {new: NUMBER}),
                (f"DROP `{old}`", old, {}),
                (f"RENAME COLUMN `{old}` TO `{new}`", old, {new: self.columns[old]}),
                (f"CHANGE `{old}` `{new}` {self.columns[old][0]} {place}", old, {new: self.columns[old]}),
                (f"MODIFY `{old}` {kind[0]}", old, {old: kind}),
                (f"DROP `{old}`, ADD `{old}` {kind[0]}", old, {old: kind}),
            ]
        )
        mode = rng.choice(["STRICT_ALL_TABLES", "STRICT_ALL_TABLES", "ALLOW_INVALID_DATES"])
        try:
            self.shop.run(f"SET sql_mode = '{mode}'", f"ALTER TABLE t {clause}")
            self.columns.pop(gone, None)
            self.columns |= added
        except pymysql.DatabaseError:
            pass  # The values do not convert.
        self.shop.run("SET sql_mode = 'ALLOW_INVALID_DATES'")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(60 if metafunc.config.getoption("--long") else 2))


def test_copy_log_and_source_agree(shop, seed, tmp_path):
    rng = random.Random(seed)
    table = Table(shop, rng)
    shop.both()
    for turn in range(3):
        for _ in range(25):
            # The first turn has no DDL, so that no resync can hide what the log gave.
            table.alter() if turn > 0 and rng.random() < 0.08 else table.write()
        log = shop.both()
        assert turn > 0 or "copied" not in log
        shop.assert_equal()
    copy = Files(shop.source_url, tmp_path / "copy")
    copy.catch_up()
    shop.assert_holds(copy)
    shop.files.assert_verified()
