"""Topics are made, claimed and inspected together, and read over the same connections."""

from lab.host import LOOPBACK, free_port
from lab.relay import Relay, kafka_listener
from tests.kafka.topics import Capturing, start_kafka
from tests.pipeline import Pipeline

TABLES = [f"t{number}" for number in range(6)]


def test_of_many_topics_only_the_one_that_was_deleted_is_copied_again(capture, publisher, broker):
    capture.run(*(f"CREATE TABLE {t} (id int PRIMARY KEY); INSERT INTO {t} VALUES (1)" for t in TABLES))
    out = publisher(capture)
    assert out.catch_up().count("copied 1 rows") == len(TABLES)
    broker.delete(f"{capture.name}.public.t3")
    (copied,) = [line for line in out.catch_up().splitlines() if "copied 1 rows" in line]
    assert "t3" in copied
    out.assert_verified()


def test_topics_that_were_claimed_together_are_each_refused_to_another_pipeline(capture, publisher):
    capture.run(*(f"CREATE TABLE {table} (id int PRIMARY KEY)" for table in TABLES))
    publisher(capture).catch_up()
    second = publisher(capture, suffix="_second")
    second.configure(sink={"topic_prefix": capture.name})
    assert second.attempt("check").stderr.count("belongs to the pipeline") == len(TABLES)


def test_a_source_does_not_connect_anew_for_each_topic(capture, tmp_path):
    tables = [f"t{number}" for number in range(40)]
    capture.run(*(f"CREATE TABLE {t} (id int PRIMARY KEY); INSERT INTO {t} VALUES (1)" for t in tables))
    hidden, shown = free_port(), free_port()
    with (
        start_kafka(tmp_path / "kafka", kafka_listener(hidden, shown)) as broker,
        Relay(hidden, shown) as relay,
    ):
        Capturing(capture.source_url, broker, tmp_path, "shop").catch_up()
        reader = Pipeline(f"kafka://{LOOPBACK}:{shown}/shop", f"file:{tmp_path}/files", tmp_path / "in.json")
        assert f"after {len(tables)} changes" in reader.catch_up()
        assert 0 < relay.opened < len(tables)
