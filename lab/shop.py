"""A generated shop, and a writer that keeps changing it."""

import datetime
import itertools
import random
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import pymongo
from bson import Decimal128, ObjectId
from pymongo.database import Database

from lab.mongo import Document

STATUSES = ["new", "paid", "packed", "shipped", "delivered", "returned"]
CITIES = ["Utrecht", "Lyon", "Porto", "Kraków", "Århus", "Graz", "Turku", "Bilbao"]
OPENING_DAY = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)


def order_id(number: int) -> ObjectId:
    return ObjectId(f"65920080{number:016x}")


def order(number: int, rng: random.Random) -> Document:
    """About 400 bytes: 11 fields, with one nested document and one array."""
    return {
        "_id": order_id(number),
        "number": number,
        "customer": rng.randrange(100_000),
        "status": rng.choice(STATUSES),
        "total": Decimal128(f"{rng.randrange(100, 100_000) / 100:.2f}"),
        "weight": rng.randrange(1, 40_000) / 1000,
        "gift": rng.random() < 0.1,
        "placed_at": OPENING_DAY + datetime.timedelta(milliseconds=number * 7919),
        "note": f"Leave it with the neighbours at number {rng.randrange(1000)}, please",
        "address": {
            "street": f"{rng.randrange(1, 400)} Station Road",
            "city": rng.choice(CITIES),
            "postcode": str(rng.randrange(10_000, 99_999)),
        },
        "items": [
            {"sku": f"SKU-{rng.randrange(100_000):05}", "quantity": rng.randrange(1, 5)} for _ in range(3)
        ],
    }


def customer(number: int, rng: random.Random) -> Document:
    return {
        "_id": number,
        "name": f"Customer {number}",
        "city": rng.choice(CITIES),
        "points": rng.randrange(500),
    }


def load(database: Database[Document], orders: int, customers: int = 0, seed: int = 1) -> None:
    def store(documents: list[Document]) -> None:
        database.orders.insert_many(documents, ordered=False)

    rng = random.Random(seed)
    # The server stores one batch while the next is made.
    with ThreadPoolExecutor(1) as sender:
        batches = itertools.batched(range(orders), 10_000, strict=False)
        sending = sender.submit(lambda: None)
        for documents in ([order(number, rng) for number in numbers] for numbers in batches):
            sending.result()
            sending = sender.submit(store, documents)
        sending.result()
    if customers:
        database.customers.insert_many([customer(number, rng) for number in range(customers)])


type Write = pymongo.InsertOne[Document] | pymongo.UpdateOne | pymongo.DeleteOne


def order_changes(orders: int, rng: random.Random) -> Iterator[Write]:
    """Half inserts, four tenths updates and one tenth deletes, each of an order that exists."""
    live = list(range(orders))
    for number in itertools.count(orders):
        kind = rng.random()
        if kind < 0.5 or not live:
            live.append(number)
            yield pymongo.InsertOne(order(number, rng))
            continue
        index = rng.randrange(len(live))
        key = {"_id": order_id(live[index])}
        if kind < 0.9:
            yield pymongo.UpdateOne(key, {"$set": {"status": rng.choice(STATUSES)}, "$inc": {"weight": 0.5}})
        else:
            live[index] = live[-1]
            live.pop()
            yield pymongo.DeleteOne(key)


class Writer:
    """Changes the shop from a thread until it is stopped, and rides out restarts of the server."""

    def __init__(self, database: Database[Document], orders: int, customers: int, seed: int = 1):
        self.writes = 0
        self._database = database
        self._customers = customers
        self._rng = random.Random(seed)
        self._changes = order_changes(orders, self._rng)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._write_until_stopped)

    def _write_until_stopped(self) -> None:
        while not self._stopping.is_set():
            try:
                self.write_some()
            except pymongo.errors.PyMongoError:
                self._stopping.wait(0.1)

    def write_some(self) -> None:
        self._database.orders.bulk_write(list(itertools.islice(self._changes, 5)))
        giver, taker = self._rng.sample(range(self._customers), 2)
        with self._database.client.start_session() as session, session.start_transaction():
            self._database.customers.update_one({"_id": giver}, {"$inc": {"points": -1}}, session=session)
            self._database.customers.update_one({"_id": taker}, {"$inc": {"points": 1}}, session=session)
        self.writes += 7

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
