"""pgbench and Chinook, through kills and restarts."""

import json
import random
import subprocess
import time
from contextlib import suppress

import psycopg
import pytest

from lab.host import server_program
from lab.postgres import connect
from tests.crashes import kill_often, repeating

BALANCES = """SELECT (SELECT sum(abalance) FROM pgbench_accounts),
    (SELECT sum(tbalance) FROM pgbench_tellers), (SELECT sum(bbalance) FROM pgbench_branches),
    (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""

# Runs inside each of the sink's commits, so none goes unseen.
AUDIT = f"""
    CREATE SCHEMA audit;
    CREATE TABLE audit.balances (accounts bigint, tellers bigint, branches bigint, history bigint);
    CREATE FUNCTION audit.note() RETURNS trigger LANGUAGE plpgsql SET search_path = public AS
        $$ BEGIN INSERT INTO audit.balances {BALANCES}; RETURN NULL; END $$;
    CREATE TRIGGER audit AFTER UPDATE ON _logwake.pipelines FOR EACH ROW EXECUTE FUNCTION audit.note();
    ALTER TABLE _logwake.pipelines ENABLE ALWAYS TRIGGER audit"""


def test_pgbench_mirrors_exactly_and_its_balances_agree_at_every_commit(own_capture, postgres, long, kills):
    capture = own_capture
    pgbench = [server_program("pgbench"), capture.source_url]
    subprocess.run([*pgbench, "-iq", "-s", "10" if long else "2"], check=True, capture_output=True)
    capture.run("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")

    def audit_once_caught_up(kill):
        if kill == kills // 3:
            capture.catch_up()
            capture.sink.execute(AUDIT)

    with repeating(
        lambda: subprocess.run([*pgbench, "-n", "-c2", "-T2", "-R500"], capture_output=True, check=False)
    ):
        kill_often(capture, postgres, kills, audit_once_caught_up)
        with capture.running():
            assert [table["unsettled"] for table in capture.report("verify")["tables"]] == [0] * 4
    capture.catch_up()

    audited = capture.in_sink("SELECT DISTINCT * FROM audit.balances")
    assert len(audited) > kills // 2
    assert [balances for balances in audited if len(set(balances)) != 1] == []
    capture.assert_equal(
        *(f"public.pgbench_{name}" for name in ("accounts", "tellers", "branches", "history"))
    )


SALES = [
    "UPDATE track SET unit_price = unit_price + 0.01, composer = reverse(composer) "
    "WHERE track_id % 500 = {n} % 500",
    "UPDATE customer SET company = city, fax = NULL WHERE customer_id = {n} % 59",
    "UPDATE invoice_line SET invoice_line_id = -invoice_line_id WHERE invoice_id = {n} % 412",
    "DELETE FROM playlist_track WHERE track_id = {n}",
    "INSERT INTO playlist_track VALUES ({n} % 18 + 1, {n}) ON CONFLICT DO NOTHING",
    "UPDATE invoice SET invoice_date = now(), total = total + 1 WHERE invoice_id = {n} % 412",
]


@pytest.mark.long
def test_chinook_mirrors_exactly_under_writes(own_capture, postgres, data, kills):
    capture = own_capture
    script = (data / "chinook" / "Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig")
    capture.run(script.partition("\\c chinook;")[2])
    rng = random.Random(1)

    def sell():
        with suppress(psycopg.OperationalError), connect(capture.source_url) as shop:
            for _ in range(20):
                shop.execute("; ".join(rng.sample(SALES, 3)).format(n=rng.randint(1, 3503)))
        time.sleep(0.02)

    with repeating(sell):
        kill_often(capture, postgres, kills)
    capture.catch_up()
    tables = [table["table"] for table in json.loads(capture.attempt("status", "--json").stdout)["tables"]]
    assert len(tables) == 11
    assert capture.in_sink("SELECT count(*) > 0 FROM invoice_line WHERE invoice_line_id < 0") == [(True,)]
    capture.assert_equal(*tables)
