"""A value of 100 MB is held only a few times over."""

from lab.postgres import large_text

VALUE_MEBIBYTES = 100e6 / 2**20
INSERT = f"""INSERT INTO t
    SELECT {{}}, {large_text(100)}, to_jsonb(string_agg(n::text, ''))
    FROM generate_series(1, 62500) n"""
DIGESTS = "SELECT id, md5(body), md5(notes::text) FROM t ORDER BY id"


def test_a_large_value_is_copied_and_followed_within_the_memory_limit(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, body text STORAGE EXTERNAL, notes jsonb)", INSERT.format(1)
    )
    with capture.running() as running:
        running.wait_until_copied()
        capture.run(INSERT.format(2))
        running.wait_until(lambda: capture.in_sink("SELECT 1 FROM t WHERE id = 2"), "the second row")
        assert running.peak_mebibytes() < 300 + 3 * VALUE_MEBIBYTES
    assert capture.in_sink(DIGESTS) == capture.in_source(DIGESTS)
