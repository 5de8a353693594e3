"""Mirrors a generated shop under live writes, kills Logwake midway, and compares both sides."""

import argparse
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
from pymongo.database import Database

from lab import logwake, oracle, shop
from lab.host import ROOT, server_program
from lab.lake import Lake
from lab.mongo import Document, ReplicaSet
from lab.postgres import Connection, Postgres, connect

ORDERS = 300_000
CUSTOMERS = 20_000


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def mirrored_orders(warehouse: Connection) -> int:
    with suppress(psycopg.errors.UndefinedTable):
        return int(warehouse.execute("SELECT count(*) FROM shop.orders").fetchall()[0][0])
    return 0


def mirror_through_a_crash(command: list[str], database: Database[Document], warehouse: Connection) -> None:
    with shop.Writer(database, ORDERS, CUSTOMERS) as writer:
        say(f"Under live writes: logwake run --from '{command[2]}' --to {command[4]}")
        with logwake.Running(*command, shown=True) as first:
            first.wait_until(lambda: mirrored_orders(warehouse) > ORDERS // 4, "the copy to get going")
        say(f"Killed it with SIGKILL, with {mirrored_orders(warehouse):,} orders mirrored. Starting it again")
        with logwake.Running(*command, shown=True) as second:
            second.wait_until(lambda: mirrored_orders(warehouse) >= ORDERS, "the copy to end")
            database.customers.update_one({"_id": 7}, {"$set": {"nickname": "Seven", "points": 12.5}})
            time.sleep(3)
            second.stop()
    say(f"Stopped writing after {writer.writes:,} changes. Catching up with --once")
    with logwake.Running(*command, "--once", shown=True) as last:
        last.process.wait()


def show_comparison(database: Database[Document], warehouse: Connection) -> bool:
    say("Comparing every field of every document with its row, through independent clients")
    comparisons = oracle.compare(database, warehouse)
    print(f"{'table':16}{'MongoDB':>12}{'PostgreSQL':>12}{'differences':>13}")
    for name, result in comparisons.items():
        print(f"{'shop.' + name:16}{result.documents:12,}{result.rows:12,}{len(result.differences):13,}")
    differences = [line for result in comparisons.values() for line in result.differences]
    print("\n".join(differences[:10]) or "The mirror equals its source.")
    return not differences


def fill_a_lake(source_url: str) -> bool:
    folder = ROOT / "build" / "demo-lake"
    shutil.rmtree(folder, ignore_errors=True)
    lake = Lake.on_disk(folder)
    pipeline = ["--from", source_url, "--to", lake.url]
    say(f"The same shop in Iceberg: logwake run --once --from '{source_url}' --to {lake.url}")
    if any(
        subprocess.call([logwake.PROGRAM, *command, *pipeline]) for command in (["run", "--once"], ["verify"])
    ):
        return False
    say("The lake stays. Open it with PyIceberg:")
    print(f"""  {sys.executable} -c '
from pyiceberg.catalog import load_catalog
catalog = load_catalog("logwake", uri="{lake.python_settings["uri"]}")
print(catalog.load_table("shop.orders").scan(limit=3).to_arrow())'""")
    return True


def keep_running(command: list[str]) -> None:
    say("Still running, with a status page, until Ctrl-C. Write to one side and read from the other:")
    print(f"""  echo '{{"hello": "world"}}' | {server_program("mongoimport")} '{command[2]}' -c greetings""")
    print(f"  {server_program('psql')} {command[4]} -c 'TABLE shop.greetings'", flush=True)
    with logwake.Running(*command, "--listen", "0", shown=True) as running, suppress(KeyboardInterrupt):
        running.process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave everything running afterwards")
    keep = parser.parse_args().keep
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    say("Starting a throwaway MongoDB and PostgreSQL")
    with tempfile.TemporaryDirectory() as folder, ReplicaSet(Path(folder)) as mongo, Postgres() as postgres:
        command = ["run", "--from", mongo.url("shop"), "--to", postgres.create_database("warehouse")]
        say(f"Loading a shop of {ORDERS:,} orders and {CUSTOMERS:,} customers")
        shop.load(mongo.client.shop, ORDERS, CUSTOMERS)
        with connect(postgres.url("warehouse")) as warehouse:
            mirror_through_a_crash(command, mongo.client.shop, warehouse)
            equal = show_comparison(mongo.client.shop, warehouse)
        say("Logwake's own proof: logwake verify")
        equal = (
            subprocess.run([logwake.PROGRAM, "verify", *command[1:]], check=False).returncode == 0 and equal
        )
        equal = fill_a_lake(command[2]) and equal
        if keep:
            keep_running(command)
    return 0 if equal else 1


if __name__ == "__main__":
    sys.exit(main())
