"""Which table a name stands for, and that a rename never brings in what was left out."""

import tempfile
from pathlib import Path

import pytest

from lab.mysql import CaseBlindMySql
from tests.capture import fold
from tests.crashes import repeating
from tests.mysql.binlog import filled, purge
from tests.mysql.conftest import mariadb_when_long, only_mariadb, only_mysql
from tests.mysql.test_copy import numbers

HIDES_NOTE = ["*", {"name": "t", "exclude": ["note"]}]


def assert_refused(shop, *more):
    assert "fields that were left out" in shop.paused(*more)
    assert shop.in_sink("SELECT table_name FROM information_schema.columns WHERE column_name = 'note'") == []


def test_changes_arrive_where_the_server_ignores_the_case_of_names(shop_on):
    """The file system is a stand-in: see `CaseBlindMySql`."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, CaseBlindMySql(Path(folder)) as server:
        shop = shop_on(server)
        assert shop.run("SELECT @@lower_case_table_names") == [(2,)]
        shop.run("CREATE TABLE Orders (id int PRIMARY KEY, v int)", "INSERT INTO Orders VALUES (1, 1)")
        shop.follow("INSERT INTO Orders VALUES (2, 2)", "UPDATE orders SET v = 3", tables=["Orders"])
        shop.follow(
            "TRUNCATE ORDERS",
            "ALTER TABLE oRDERS ADD n int",
            "INSERT INTO Orders VALUES (4, 4, 4)",
            tables=["Orders"],
        )

        shop.run(
            "UPDATE Orders SET v = 5",
            "RENAME TABLE orders TO Aside, ASIDE TO Sales",
            "UPDATE sales SET n = 6",
        )
        assert "copied" not in shop.catch_up()
        assert shop.in_sink('SELECT * FROM "Sales"') == shop.run("SELECT * FROM Sales")

        shop.configure(tables=["*", {"name": "Sales", "exclude": ["n"]}])
        shop.catch_up()
        shop.run("ALTER TABLE SALES ADD m int", "DROP TABLE sales")
        shop.catch_up()
        shop.run("CREATE TABLE SALES (id int PRIMARY KEY, n int)", "INSERT INTO sales VALUES (1, 2)")
        shop.catch_up()
        assert (shop.in_sink('SELECT * FROM "Sales"'), shop.types("SALES")) == ([(1,)], {})

        with shop.running() as running:
            shop.run("CREATE TABLE Later (id int PRIMARY KEY)")
            for key in (1, 2):
                shop.run(f"INSERT INTO Later VALUES ({key})")
                running.wait_until(
                    lambda: (
                        shop.types("Later")
                        and shop.in_sink('SELECT * FROM "Later" ORDER BY 1')
                        == shop.run("SELECT * FROM Later")
                    ),
                    "the new table's rows",
                )


@only_mariadb
def test_a_name_beyond_ascii_is_put_in_lower_case_as_the_server_does(shop_on, own_server):
    shop = shop_on(own_server("--lower-case-table-names=1"))
    shop.run("CREATE TABLE Äpfel (id int PRIMARY KEY)", "INSERT INTO Äpfel VALUES (1)")
    shop.follow("TRUNCATE Äpfel", "INSERT INTO Äpfel VALUES (2)", tables=["äpfel"])


def test_a_table_that_is_only_named_like_a_working_copy_is_mirrored(shop):
    shop.run("CREATE TABLE _whats_new (id int PRIMARY KEY)", "INSERT INTO _whats_new VALUES (1)")
    shop.follow("INSERT INTO _whats_new VALUES (2)", tables=["_whats_new"])
    shop.run("RENAME TABLE _whats_new TO _news_old")
    assert "copied" not in shop.catch_up()
    assert shop.is_mirrored("_news_old")


@only_mysql
def test_a_table_that_is_selected_by_name_is_never_taken_for_a_working_copy(table):
    table.run("CREATE TABLE _t_old (id int PRIMARY KEY)", "INSERT INTO _t_old VALUES (1)")
    table.catch_up("--table", "*", "--table", "_t_old")
    assert table.is_mirrored("_t_old")


@only_mysql
def test_a_working_copy_that_outlives_its_table_does_not_bring_in_an_excluded_column(table):
    table.configure(tables=HIDES_NOTE)
    table.run("CREATE TABLE _t_new LIKE t", "INSERT INTO _t_new SELECT * FROM t")
    table.catch_up()
    table.run("DROP TABLE t")
    table.catch_up()
    assert table.types("_t_new") == {}
    table.run("RENAME TABLE _t_new TO kept")
    assert_refused(table)


TAKEOVERS = {
    "table": ["RENAME TABLE open TO aside, t TO open"],
    "column": ["ALTER TABLE open DROP note", "ALTER TABLE open CHANGE pin note varchar(9)"],
}


def with_secrets(shop, rows):
    shop.run(
        "CREATE TABLE open (id int PRIMARY KEY, v int, note varchar(9), pin varchar(9))",
        "CREATE TABLE t LIKE open",
        f"INSERT INTO open SELECT n, 0, 'plain', 'secret' FROM {numbers(rows)}",
        "INSERT INTO t SELECT id, v, 'secret', pin FROM open",
    )
    return [{"name": "*", "exclude": ["pin"]}, {"name": "t", "exclude": ["note"]}, "!aside"]


def has_open_transaction(shop):
    # The server refreshes this table only after it has gone unread for a tenth of a second.
    return shop.run("DO sleep(0.15)", "SELECT 1 FROM information_schema.innodb_trx")


def has_secrets(shop):
    return any("secret" in str(line) for line in shop.lines("open"))


@pytest.mark.parametrize("takeover", TAKEOVERS)
def test_a_rename_in_mid_copy_does_not_bring_in_excluded_values(shop, takeover):
    tables = with_secrets(shop, 3000)
    shop.files.configure(tables=[*tables, "!t"], source={"max_rows_per_second": 500, "workers": 1})
    with shop.files.running() as running:
        running.wait_until(lambda: shop.lines("open"), "the first rows")
    assert len(shop.lines("open")) < 3000
    shop.run(*TAKEOVERS[takeover])
    shop.files.configure(tables=[*tables, "!t"])
    shop.files.paused()
    assert not has_secrets(shop)


@pytest.mark.parametrize("takeover", TAKEOVERS)
@mariadb_when_long
def test_a_rename_before_a_copy_is_planned_does_not_bring_in_excluded_values(shop, takeover):
    tables = with_secrets(shop, 2)
    # A table with no key is copied whole, and the next one is planned only afterwards.
    shop.run("CREATE TABLE first (n int)", f"INSERT INTO first SELECT n FROM {numbers(1500)}")
    shop.files.configure(tables=[*tables, "!t"], source={"max_rows_per_second": 500, "workers": 1})
    with shop.files.running() as running:
        running.wait_until(lambda: has_open_transaction(shop), "the first copy")
        shop.run(*TAKEOVERS[takeover])
        assert not shop.lines("open")
        running.wait_until(lambda: "is paused" in running.log or shop.lines("open"), "a pause")
    assert not has_secrets(shop)


def test_a_row_is_not_fetched_from_a_table_with_excluded_values_that_has_taken_the_name(shop):
    shop.files.configure(tables=with_secrets(shop, 2), sink={"commit_interval": "1ms"})
    shop.files.catch_up()
    # Enough follows for the update to be committed before the rename is read.
    shop.run("SET binlog_row_image = MINIMAL", "UPDATE open SET v = 1 WHERE id = 1")
    shop.run(f"INSERT INTO t SELECT n + 2, 0, '', '' FROM {numbers(60_000)}", *TAKEOVERS["table"])
    assert "fields that were left out" in shop.files.paused()
    assert not has_secrets(shop)


@pytest.mark.parametrize("paused", ["open", "t"])
@pytest.mark.parametrize("takeover", TAKEOVERS)
@mariadb_when_long
def test_a_rename_during_a_pause_does_not_bring_in_excluded_values(shop, takeover, paused):
    shop.configure(tables=with_secrets(shop, 2))
    shop.catch_up()
    shop.in_sink(f"ALTER TABLE {paused} ADD CONSTRAINT small CHECK (v < 9)")
    shop.run(f"UPDATE {paused} SET v = 9")
    shop.paused()
    shop.run(*TAKEOVERS[takeover])
    shop.paused()
    shop.in_sink(f"ALTER TABLE {paused} DROP CONSTRAINT small")
    shop.attempt("run", "--once")
    assert "secret" not in str(shop.in_sink("TABLE open"))


REFILL = "CREATE TABLE t (id int PRIMARY KEY, note text)"
CHAINS = {
    "working copy": ["RENAME TABLE t TO _t_old", "RENAME TABLE _t_old TO t_backup"],
    "swap": [
        "CREATE TABLE _t_new LIKE t; RENAME TABLE t TO _t_old, _t_new TO t",
        "ALTER TABLE _t_old RENAME t_backup",
    ],
    "name used again": [
        f"RENAME TABLE t TO aside; {REFILL}",
        "RENAME TABLE aside TO _x_del",
        "RENAME TABLE _x_del TO t_backup",
    ],
    "other database": [
        "CREATE DATABASE {0}_2; RENAME TABLE t TO {0}_2.t",
        "RENAME TABLE {0}_2.t TO t_backup",
    ],
}


@only_mysql
@pytest.mark.parametrize(
    "restarts", [pytest.param(False, marks=pytest.mark.long), True], ids=["at once", "with restarts"]
)
@pytest.mark.parametrize("chain", CHAINS)
def test_the_rename_guard_holds_through_a_chain_of_renames(table, chain, restarts):
    table.configure(tables=[*HIDES_NOTE, "!aside", "!_x_del"])
    table.catch_up()
    for statements in CHAINS[chain]:
        if restarts:
            table.catch_up()
        table.run(*statements.format(table.name).split(";"))
    assert_refused(table)

    table.configure(tables=[*HIDES_NOTE, "!aside", "!_x_del", {"name": "t_backup", "exclude": ["note"]}])
    table.catch_up()
    assert table.in_sink("SELECT * FROM t_backup ORDER BY 1") == table.run("SELECT id, v FROM t_backup")


@only_mysql
def test_a_table_that_is_renamed_out_of_the_selection_is_emptied_and_the_run_succeeds(table):
    table.catch_up("--table", "!aside")
    table.run("RENAME TABLE t TO aside")
    table.catch_up("--table", "!aside")
    assert table.in_sink("SELECT * FROM t") == []


@only_mysql
def test_the_rename_guard_ends_when_the_table_is_dropped(table):
    table.configure(tables=[*HIDES_NOTE, "!aside"])
    table.catch_up()
    table.run("CREATE TABLE fresh LIKE t", "RENAME TABLE t TO aside, fresh TO t", "DROP TABLE aside")
    table.run(
        "CREATE TABLE aside (id int PRIMARY KEY)", "INSERT INTO aside VALUES (1)", "RENAME TABLE aside TO u"
    )
    table.catch_up()
    assert table.is_mirrored("u")


def test_an_exchanged_partition_does_not_carry_an_excluded_column_in(table):
    table.configure(tables=HIDES_NOTE)
    table.run("ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2")
    table.catch_up()
    table.run("CREATE TABLE part LIKE t", "ALTER TABLE part REMOVE PARTITIONING")
    table.run("ALTER TABLE t EXCHANGE PARTITION p1 WITH TABLE part")
    assert_refused(table)


@only_mariadb
@pytest.mark.parametrize("read", [[], ["--read", "snapshot"]], ids=["gap", "snapshots"])
def test_the_rename_guard_holds_where_no_log_tells_of_the_rename(shop_on, own_server, read):
    shop = shop_on(own_server())
    shop.run("CREATE TABLE t (id int PRIMARY KEY, v int, note text)", "INSERT INTO t VALUES (1, 1, 'a')")
    shop.configure(tables=HIDES_NOTE)
    shop.catch_up(*read)
    shop.run(
        "RENAME TABLE t TO t_backup",
        "CREATE TABLE unlike (id int PRIMARY KEY)",
        "INSERT INTO unlike VALUES (1)",
    )
    purge(shop)
    for _ in range(2):
        assert_refused(shop, *read)
    shop.configure(tables=[*HIDES_NOTE, "!t_backup"])
    shop.catch_up(*read)
    assert shop.is_mirrored("unlike")


@only_mysql
def test_the_labels_of_an_excluded_column_are_not_in_the_stored_progress(shop):
    shop.run(
        "CREATE TABLE t (id int PRIMARY KEY, kind enum('a'), note enum('secret'))",
        "INSERT INTO t VALUES (1, 1, 1)",
    )
    shop.configure(tables=HIDES_NOTE)
    shop.catch_up()
    shop.run("ALTER TABLE t MODIFY kind enum('a', 'b'), MODIFY note enum('secret', 'top secret')")
    assert "resyncing" not in shop.catch_up()
    assert shop.in_sink("SELECT key FROM _logwake.progress WHERE value LIKE '%secret%'") == []


@only_mysql
def test_a_table_that_a_partial_revoke_hides_keeps_its_rows(shop_on, own_server):
    shop = filled(shop_on(own_server("--partial-revokes")))
    shop.run(f"REVOKE SELECT ON {shop.name}.* FROM {shop.name}", f"GRANT SELECT ON *.* TO {shop.name}")
    shop.source_url = shop.source_url.removesuffix(shop.name)
    shop.configure(name="everything", sink={"namespace": "everything"})
    shop.catch_up()
    shop.run(f"REVOKE SELECT, LOCK TABLES ON {shop.name}.* FROM {shop.name}")
    result = shop.attempt("run", "--once")
    assert (result.returncode, "GRANT SELECT" in result.stderr) == (4, True), result.stderr
    assert shop.in_sink("SELECT * FROM everything.t ORDER BY 1") == shop.run("SELECT * FROM t")


def test_a_copy_that_watches_for_renames_goes_on_through_writes_and_new_binlog_files(shop):
    shop.files.configure(tables=with_secrets(shop, 3000), source={"max_rows_per_second": 3000})
    writer = shop.origin.connect(shop.name).cursor()

    def write():
        writer.execute("SET binlog_row_image = MINIMAL")
        for key in range(0, 3000, 100):
            writer.execute(f"UPDATE open SET v = v + 1 WHERE id = {key}")
        writer.execute("FLUSH BINARY LOGS")

    with repeating(write):
        log = shop.files.catch_up()
    log += shop.files.catch_up()
    assert [word for word in ("again", "resyncing") if word in log] == []
    found = sorted((row["id"], row["v"]) for row in fold(shop.lines("open")))
    assert found == shop.run("SELECT id, v FROM open ORDER BY id")
