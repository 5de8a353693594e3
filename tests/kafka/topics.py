"""A broker for the tests, and its topics as a consumer of committed records sees them."""

import json
import os
import subprocess
from dataclasses import dataclass

import pytest

from lab import kafka
from tests.pipeline import Pipeline


def require_maven(fetch):
    try:
        fetch()
    except subprocess.CalledProcessError as error:
        if os.environ.get("CI") or error.cmd[0] != "mvn":
            raise
        pytest.skip("Maven Central cannot be reached, and Kafka and Debezium come from there")


def start_kafka(folder, settings=None):
    require_maven(kafka.classes)
    return kafka.Kafka(folder, settings)


def payload(text):
    if text and text.startswith(b'{"schema":{'):
        text = text[text.index(b',"payload":') + len(b',"payload":') : -1]
    return text and json.loads(text)


@dataclass
class Record:
    partition: int
    time: int
    raw_key: bytes | None
    raw_value: bytes | None
    headers: dict

    @classmethod
    def of(cls, message):
        headers = dict(message.headers() or [])
        return cls(message.partition(), message.timestamp()[1], message.key(), message.value(), headers)

    @property
    def key(self):
        return payload(self.raw_key)

    @property
    def value(self):
        return payload(self.raw_value)

    @property
    def op(self):
        return self.value["op"] if self.raw_value else "tombstone"


def records(broker, topic):
    return [Record.of(message) for message in broker.read(topic)]


def compacted(broker, topic):
    """The rows that compaction would leave, which goes by a key's bytes within each partition."""
    last = {(record.partition, record.raw_key): record.value for record in records(broker, topic)}
    return [row for row in last.values() if row is not None]


class Capturing(Pipeline):
    """Into topics that start with `prefix`."""

    def __init__(self, source_url, broker, folder, prefix, *arguments):
        super().__init__(source_url, broker.url, folder / f"{prefix}.to.json", "--name", prefix, *arguments)
        self.broker, self.prefix, self._folder = broker, prefix, folder

    def topic(self, table="public.t"):
        return f"{self.prefix}.{table}"

    def records(self, table="public.t"):
        return records(self.broker, self.topic(table))

    def compacted(self, table="public.t"):
        return compacted(self.broker, self.topic(table))

    def onward(self, sink_url, *arguments):
        return Pipeline(
            f"{self.broker.url}/{self.prefix}",
            sink_url,
            self._folder / f"{self.prefix}.from.json",
            *arguments,
        )
