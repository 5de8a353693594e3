"""Saves short binlogs of random tables in a folder, for the fuzzer to start from."""

import random
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from lab.mysql import MariaDb, MySql
from tests.mysql.test_property import Table

COMPRESSED = {MySql: "SET binlog_transaction_compression = {}", MariaDb: "SET GLOBAL log_bin_compress = {}"}


def save(flavour, corpus):
    with tempfile.TemporaryDirectory() as folder, flavour(Path(folder), ["--binlog-checksum=NONE"]) as server:
        server.run("CREATE DATABASE s")
        cursor = server.connect("s").cursor()
        shop = SimpleNamespace(
            is_mariadb=flavour is MariaDb, run=lambda *statements: list(map(cursor.execute, statements))
        )
        for seed in range(12):
            shop.run(
                "DROP TABLE IF EXISTS t", COMPRESSED[flavour].format(int(seed % 4 == 0)), "FLUSH BINARY LOGS"
            )
            table = Table(shop, random.Random(seed))
            for step in [table.write] * 4 + [table.alter]:
                step()
        for file in server.data.glob("binlog.0*"):
            (corpus / f"{server.scheme}-{file.name}").write_bytes(file.read_bytes()[4:])


if __name__ == "__main__":
    for each in [MySql, MariaDb] if MariaDb.prefix() else [MySql]:
        save(each, Path(sys.argv[1]))
