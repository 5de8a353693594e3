import random

from tests.conformance.rows import filled, rows


def assert_holds(pair, keeps):
    assert pair.differences("t", keeps=keeps) == []
    assert pair.command("verify").returncode == 0


def test_rows_enter_and_leave_as_they_start_and_stop_matching(pair):
    pair.configure(tables=[{"name": "t", "where": "value >= 50 AND note NOT LIKE '%7'"}])
    filled(pair, count=100)
    rng = random.Random(1)
    for _ in range(3):
        pair.catch_up()
        assert_holds(pair, lambda row: (row["value"] or 0) >= 50 and not row["note"].endswith("7"))
        assert pair.count("t") > 10
        for key in rng.choices(range(100), k=80):
            if rng.random() < 0.3:
                pair.source.delete("t", key)
                pair.source.insert("t", rows([key]))
            pair.source.update("t", key, value=rng.choice([None, rng.randrange(100), rng.randrange(100)]))


def test_a_changed_condition_resyncs_the_table(pair):
    filled(pair)
    for condition, keeps in [("value < 5", range(5)), ("value > 2", range(3, 10)), (None, range(10))]:
        pair.configure(tables=[{"name": "t", "where": condition} if condition else "t"])
        pair.catch_up()
        assert_holds(pair, lambda row, keeps=keeps: row["value"] in keeps)
