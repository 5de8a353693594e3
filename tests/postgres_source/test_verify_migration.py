"""`verify` beside a migration that is under way."""

from lab import logwake
from lab.postgres import connect
from lab.relay import Relay
from tests.crashes import repeating

LOOKS = """SELECT query_start FROM pg_stat_activity
           WHERE datname = current_database() AND query LIKE 'SELECT FROM %"t" LIMIT 1' AND state = 'idle'"""


def test_one_new_column_after_another_is_no_difference(table):
    """Each of the first looks at the sink's table is overtaken, while its answer travels, by a new column."""
    looks = set()

    def add_column():
        for look in set(watcher.execute(LOOKS)) - looks:
            if len(looks) < 6:
                looks.add(look)
                writer.execute(f"ALTER TABLE t ADD added_{len(looks)} int; UPDATE t SET v = v + 1")

    with (
        connect(table.source_url) as writer,
        connect(table.sink_url) as watcher,
        table.running(),
        Relay.to(table.sink_url, round_trip=0.1) as relay,
        repeating(add_column),
    ):
        result = logwake.run("verify", "--from", table.source_url, "--to", relay.before(table.sink_url))
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(looks) == 6
