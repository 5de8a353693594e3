import signal

from lab import logwake
from tests.monitor.endpoint import LISTEN, Endpoint


def test_of_two_standbys_one_runs_and_a_replaced_one_waits_again_until_the_pipeline_is_dropped(mirror):
    mirror.source.t.insert_one({})
    command = mirror.arguments("run", "--standby", *LISTEN)
    with logwake.Running(*command) as one, logwake.Running(*command) as other:
        endpoints = {process: Endpoint(process) for process in (one, other)}

        def in_states():
            return {endpoint.status()["state"]: process for process, endpoint in endpoints.items()}

        one.wait_until(lambda: in_states().keys() == {"running", "standby"}, "one to run")
        active, standby = in_states()["running"], in_states()["standby"]
        assert endpoints[standby].get("/readyz") == (200, "standby\n")
        standby.wait_until(lambda: endpoints[standby].tables().get("t", {}).get("rows") == 1, "the copy")

        active.freeze(unless=lambda: False)
        mirror.source.t.insert_one({})
        standby.wait_until(lambda: mirror.count("t") == 2, "the takeover")
        active.process.send_signal(signal.SIGCONT)
        active.wait_until(lambda: in_states() == {"running": standby, "standby": active}, "it to wait")

        assert mirror.attempt("drop").returncode == 0
        assert [process.process.wait(30) for process in (one, other)] == [1, 1]
    assert mirror.query("SELECT * FROM _logwake.pipelines") == []


def test_what_cannot_be_taken_over_is_refused(mongo):
    for source, sink, cause in [
        (mongo.url("shop"), "-", "standard output cannot be taken over"),
        ("kafka://127.0.0.1:1/shop", "file:unused", "share the work"),
    ]:
        result = logwake.run("run", "--standby", "--from", source, "--to", sink)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
