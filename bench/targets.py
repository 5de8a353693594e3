"""Each kind of sink, as a place for any number of pipelines, near or behind a relay."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.rig import Rig
from lab.host import LOOPBACK, free_port
from lab.kafka import Kafka
from lab.lake import Lake
from lab.mongo import ReplicaSet
from lab.relay import Relay, kafka_listener
from lab.seaweed import Seaweed

ROUND_TRIP = 0.010


@dataclass
class Place:
    """Where one pipeline writes."""

    url: str
    settings: dict[str, Any] = field(default_factory=dict)
    namespace: str | None = None  # For a server whose pipelines would otherwise share their tables.

    def arguments(self, folder: Path, name: str, source_url: str) -> list[str]:
        sink = self.settings | ({"namespace": self.namespace} if self.namespace else {})
        (folder / f"{name}.json").write_text(json.dumps({"name": name, "sink": sink}))
        return ["-c", str(folder / f"{name}.json"), "--from", source_url, "--to", self.url]


@dataclass
class Target:
    place: Callable[[str], Place]  # Makes a new one with this name.
    from_afar: Callable[[str], str] = str  # Leads the addresses in a text through the relays.
    memory_limit: float = 300

    def far_place(self, name: str) -> Place:
        near = self.place(name)
        return Place(
            self.from_afar(near.url), json.loads(self.from_afar(json.dumps(near.settings))), near.namespace
        )


@contextmanager
def postgres(rig: Rig) -> Iterator[Target]:
    names = []

    def place(name: str) -> Place:
        names.append(name)
        return Place(rig.postgres.create_database(name))

    with Relay(rig.postgres.port, round_trip=ROUND_TRIP) as relay:
        yield Target(place, relay.before)
    for name in names:
        rig.postgres.drop_database(name)


@contextmanager
def mongodb(rig: Rig) -> Iterator[Target]:
    with (
        ReplicaSet(rig.folder / "target", arguments=["--oplogSize", "20000"]) as server,
        Relay.to(server.url(""), ROUND_TRIP) as relay,
    ):
        yield Target(lambda name: Place(server.url(name)), relay.before)
    shutil.rmtree(rig.folder / "target")


@contextmanager
def kafka(rig: Rig) -> Iterator[Target]:
    hidden, shown = free_port(), free_port()
    with (
        Kafka(rig.folder / "kafka", kafka_listener(hidden, shown), quick_start=False) as broker,
        Relay(hidden, shown, ROUND_TRIP),
    ):
        yield Target(
            lambda name: Place(f"{broker.url}/{name}"),
            lambda text: text.replace(broker.address, f"{LOOPBACK}:{shown}"),
        )
    shutil.rmtree(rig.folder / "kafka")


@contextmanager
def iceberg_on_s3(rig: Rig) -> Iterator[Target]:
    folder = rig.folder / "seaweed"
    with (
        Seaweed(folder) as server,
        Relay.to(server.s3_url, ROUND_TRIP) as storage,
        Relay.to(server.catalog_url, ROUND_TRIP) as catalog,
    ):

        def place(name: str) -> Place:
            lake = Lake.on_s3(server, folder / name)
            return Place(lake.url, lake.settings, name)

        yield Target(place, lambda text: storage.before(catalog.before(text)), 600)
    shutil.rmtree(folder)


@contextmanager
def on_disk(rig: Rig, scheme: str, memory_limit: float = 300) -> Iterator[Target]:
    (folder := rig.folder / scheme).mkdir()
    yield Target(lambda name: Place(f"{scheme}:{folder / name}"), memory_limit=memory_limit)
    shutil.rmtree(folder)


type OpenTarget = Callable[[Rig], AbstractContextManager[Target]]

REMOTE: dict[str, OpenTarget] = {
    "PostgreSQL": postgres,
    "MongoDB": mongodb,
    "Kafka": kafka,
    "Iceberg": iceberg_on_s3,
}
LOCAL: dict[str, OpenTarget] = {
    "files": lambda rig: on_disk(rig, "file"),
    "Iceberg": lambda rig: on_disk(rig, "iceberg", 600),
}
