"""An update that changes the key is a delete of the old row and an insert of the new one."""

from tests.conformance.sources import SQL_SOURCES

SOURCES = SQL_SOURCES

CASES = {
    "moved": (
        "id bigint PRIMARY KEY, note text",
        "(1, 'one'), (2, 'two')",
        ["SET id = 20 WHERE id = 2", "SET id = 2 WHERE id = 1"],
        [("d", 2), ("c", 20), ("d", 1), ("c", 2)],
    ),
    "swapped": (
        "id bigint PRIMARY KEY, note text",
        "(1, 'one'), (2, 'two')",
        ["SET id = 0 WHERE id = 1", "SET id = 1 WHERE id = 2", "SET id = 2 WHERE id = 0"],
        [("d", 1), ("c", 0), ("d", 2), ("c", 1), ("d", 0), ("c", 2)],
    ),
    "composite": (
        "id bigint, part bigint, note text, PRIMARY KEY (part, id)",
        "(1, 1, 'one'), (2, 1, 'two')",
        ["SET part = 5 WHERE id = 1", "SET note = 'new' WHERE id = 2"],
        [("d", 1), ("c", 1), ("u", 2)],
    ),
    "letter_case": (
        "id {case_blind} PRIMARY KEY, note text",
        "('a', 'one'), ('b', 'two')",
        ["SET id = 'A' WHERE id = 'A'"],
        [("d", "a"), ("c", "A")],
    ),
    "chosen": (
        "number bigint PRIMARY KEY, id bigint, note text",
        "(1, 10, 'one'), (2, 20, 'two')",
        ["SET id = 11 WHERE number = 1", "SET number = 3 WHERE number = 2"],
        [("d", 10), ("c", 11), ("u", 20)],
    ),
}


def test_the_old_key_goes_and_the_whole_row_arrives_under_the_new_one(pair):
    source = pair.source
    pair.configure(tables=["*", {"name": "chosen", "key": ["id"]}])
    for table, (columns, rows, _, _) in CASES.items():
        source.run(f"CREATE TABLE {table} ({columns.format(case_blind=source.case_blind_text)})")
        source.run(f"INSERT INTO {table} VALUES {rows}")
    source.log_old_rows("chosen")
    pair.catch_up()
    with source.transaction():
        for table, (_, _, updates, _) in CASES.items():
            for update in updates:
                source.run(f"UPDATE {table} {update}")
    assert "resyncing" not in pair.catch_up()
    for table, (_, _, _, changes) in CASES.items():
        assert pair.differences(table) == [], table
        if pair.mode == "changelog":
            found = [(entry.op, entry.key) for entry in pair.sink.entries(table)[2:]]
            assert pair.sink.in_order(found) == pair.sink.in_order(changes)
    assert pair.command("verify").returncode == 0
