from pathlib import Path


def refused_connections():
    """Of the whole machine. Other tests add hundreds, and a client with no back-off 10,000 a second."""
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in lines if line.startswith("Tcp:"))
    return int(counts[names.index("AttemptFails")])


def test_both_sides_back_off_while_the_broker_is_away_and_then_go_on(table, publisher, broker, tmp_path):
    publishing = publisher(table)
    publishing.catch_up()
    reading = publishing.onward(f"file:{tmp_path}/out")

    def has_arrived(note):
        return any(note in file.read_text() for file in (tmp_path / "out").rglob("*.jsonl"))

    with publishing.running(), reading.running() as reader:
        reader.wait_until(lambda: has_arrived("row 20"), "the copy")
        broker.stop()
        try:
            before = refused_connections()
            table.run("INSERT INTO t VALUES (21, 21, 'meanwhile')")
            reader.wait_for_log("trying again in 3200 ms")
            refused = refused_connections() - before
        finally:
            broker.start()
        assert 0 < refused < 10_000
        reader.wait_until(lambda: has_arrived("meanwhile"), "the row")
