"""An Apache Kafka broker on the loopback address, and clients for it."""

import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, OffsetSpec
from confluent_kafka.cimpl import NewPartitions, NewTopic

from lab.host import LOOPBACK, free_port, server_program, wait_until
from lab.java import class_path
from lab.server import Server

HERE = Path(__file__).parent

# One broker can keep only one copy of anything. Small internal topics and short waits make it start sooner.
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "num.partitions": 3,
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 200,
    "broker.session.timeout.ms": 60_000,
    "controller.quorum.election.timeout.ms": 200,
    "log.cleaner.backoff.ms": 200,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.index.size.max.bytes": 1 << 20,
}


def classes() -> str:
    return class_path(HERE, "Broker.java")


class Kafka(Server):
    def __init__(self, folder: Path, settings: Mapping[str, object] | None = None, quick_start: bool = True):
        """`settings` can add listeners to `listeners` and `advertised.listeners`."""
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.address = f"{LOOPBACK}:{free_port()}"
        self.url = f"kafka://{self.address}"
        controller = f"{LOOPBACK}:{free_port()}"
        chosen = SETTINGS | dict(settings or {})
        listeners = [f"PLAINTEXT://{self.address}", f"CONTROLLER://{controller}", chosen.get("listeners")]
        chosen |= {"listeners": ",".join(str(listener) for listener in listeners if listener)}
        if advertised := chosen.get("advertised.listeners"):
            chosen["advertised.listeners"] = f"{listeners[0]},{advertised}"
        chosen |= {"controller.quorum.voters": f"1@{controller}", "log.dirs": folder / "data"}
        (folder / "settings").write_text("".join(f"{key}={value}\n" for key, value in chosen.items()))
        self._options = ["-Xmx1G", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._options += ["-XX:TieredStopAtLevel=1"] if quick_start else []
        self._client: dict[str, Any] = {
            "bootstrap.servers": self.address,
            "log_level": 0,
            "enable.metrics.push": False,
        }
        self._client |= {"reconnect.backoff.max.ms": 100, "fetch.wait.max.ms": 10}
        self.start()

    def start(self) -> None:
        command = [server_program("java"), *self._options, "-cp", classes(), "Broker", "settings"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, self.folder / "data"],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.admin = AdminClient(self._client)
        wait_until(self._answers, f"Kafka in {self.folder}", seconds=120)

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"Kafka ended:\n{(self.folder / 'log').read_text()[-2000:]}")
        with suppress(KafkaException):
            topics = self.admin.list_topics(timeout=1).topics.values()
            return all(part.leader >= 0 for topic in topics for part in topic.partitions.values())
        return False

    def stop(self) -> None:
        """It shuts down in order, as a killed one is kept out of its cluster for a whole session."""
        self.process.send_signal(signal.SIGTERM)
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def topics(self) -> set[str]:
        return set(self.admin.list_topics(timeout=30).topics)

    def create(self, topic: str, partitions: int = 3, **settings: str) -> None:
        """An underscore in a setting's name stands for a dot."""
        config = {name.replace("_", "."): value for name, value in settings.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_until(lambda: topic in self.topics(), topic)

    def configure(self, topic: str, **settings: str) -> None:
        for spelled, value in settings.items():
            name = spelled.replace("_", ".")
            entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
            resource = ConfigResource("topic", topic, incremental_configs=[entry])
            self.admin.incremental_alter_configs([resource])[resource].result()
            while self.setting(topic, name) != value:
                time.sleep(0.01)

    def grow(self, topic: str, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_until(lambda: len(self._partitions(topic)) == partitions, "the partitions")

    def _partitions(self, topic: str) -> list[int]:
        described = self.admin.list_topics(timeout=30).topics.get(topic)
        return list(described.partitions) if described else []

    def ends(self, topic: str) -> list[int]:
        """Of each partition, with what is not committed."""
        asked = {TopicPartition(topic, number): OffsetSpec.latest() for number in self._partitions(topic)}
        try:
            return [end.result().offset for end in self.admin.list_offsets(asked).values()]
        except KafkaException as error:
            # A broker lists a new partition a moment before it leads it.
            if error.args[0].code() not in (
                KafkaError.NOT_LEADER_FOR_PARTITION,
                KafkaError.UNKNOWN_LEADER_EPOCH,
            ):
                raise
        return self.ends(topic)

    def expire(self, topic: str, before: Mapping[int, int] | None = None) -> None:
        """Removes its records, or those before some partitions' offsets, as their retention's end would."""
        offsets = before or dict.fromkeys(self._partitions(topic), OFFSET_END)
        ends = [TopicPartition(topic, *end) for end in offsets.items()]
        for deletion in self.admin.delete_records(ends).values():
            deletion.result()

    def delete(self, *topics: str) -> None:
        for deletion in self.admin.delete_topics(list(topics)).values() if topics else []:
            deletion.result()
        wait_until(lambda: not self.topics() & set(topics), "the deletion")

    def setting(self, topic: str, name: str) -> str:
        (settings,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return str(settings.result()[name].value)

    def producer(self, **settings: str) -> Producer:
        own = {name: value for name, value in self._client.items() if not name.startswith("fetch.")}
        return Producer(own | {"partitioner": "murmur2_random"} | settings)

    def read(self, topic: str, offsets: Mapping[int, int] | None = None) -> Iterator[Message]:
        """What a consumer of committed records sees now, in order for each partition."""
        open_partitions = set(self._partitions(topic))
        if not open_partitions:
            return
        committed = {"group.id": "none", "isolation.level": "read_committed", "enable.auto.commit": False}
        consumer = Consumer(
            self._client | committed | {"enable.partition.eof": True, "fetch.queue.backoff.ms": 10}
        )
        try:
            starts = dict.fromkeys(open_partitions, OFFSET_BEGINNING) | dict(offsets or {})
            consumer.assign([TopicPartition(topic, *start) for start in starts.items()])
            while open_partitions:
                for record in consumer.consume(10_000, timeout=0.02):
                    if (error := record.error()) is None:
                        yield record
                    elif error.code() == KafkaError._PARTITION_EOF:
                        open_partitions.discard(record.partition())
        finally:
            consumer.close()
