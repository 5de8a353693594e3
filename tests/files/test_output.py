import json
import subprocess

import pytest

from lab import logwake


def printed(mirror, *more):
    result = logwake.run("run", "--once", "--from", mirror.source_url, *more)
    assert result.returncode == 0, result.stderr
    return [
        (line["op"], (line["key"] or {}).get("_id")) for line in map(json.loads, result.stdout.splitlines())
    ]


def test_a_source_alone_prints_the_database_and_then_its_changes(mirror):
    mirror.source.t.insert_one({"_id": 1})
    with logwake.Running("run", "--from", mirror.source_url, output=subprocess.PIPE) as running:
        assert json.loads(running.process.stdout.readline())["op"] == "r"
        mirror.source.t.insert_one({"_id": 2})
        assert json.loads(running.process.stdout.readline())["after"] == {"_id": 2}


def test_it_resumes_only_with_a_state_file(mirror, tmp_path):
    state = ["--state", str(tmp_path / "state")]
    mirror.source.t.insert_one({"_id": 1})
    assert printed(mirror, *state) == [("r", 1)]
    mirror.source.t.insert_one({"_id": 2})
    assert printed(mirror, *state) == [("c", 2)]
    assert printed(mirror) == [("r", 1), ("r", 2)]
    assert logwake.run("resync", "t", "--from", mirror.source_url, *state).stdout == ""
    assert printed(mirror, *state) == [("t", None), ("r", 1), ("r", 2)]


def test_a_file_that_is_not_a_state_file_is_left_alone(mirror, tmp_path):
    (tmp_path / "notes").write_text("my notes")
    result = logwake.run("run", "--once", "--from", mirror.source_url, "--state", str(tmp_path / "notes"))
    assert result.returncode == 1
    assert (tmp_path / "notes").read_text() == "my notes"


@pytest.mark.parametrize("documents", [1, 50_000], ids=["idle", "busy"])
def test_a_closed_pipe_ends_the_run_quietly(mirror, documents):
    mirror.source.t.insert_many({"_id": i} for i in range(documents))
    with logwake.Running("run", "--from", mirror.source_url, output=subprocess.PIPE) as running:
        running.process.stdout.readline()
        running.process.stdout.close()
        assert running.process.wait(30) == 0
        assert "error" not in running.log
        assert "warning" not in running.log


def test_a_torn_line_in_a_file_does_not_swallow_the_next_runs_first(mirror, tmp_path):
    mirror.source.t.insert_one({"_id": 1})
    (tmp_path / "log").write_text('{"op":"c","tab')
    with (tmp_path / "log").open("a") as output:
        subprocess.run(
            [logwake.PROGRAM, "run", "--once", "--from", mirror.source_url], stdout=output, check=True
        )
    assert json.loads((tmp_path / "log").read_text().splitlines()[1])["key"] == {"_id": 1}
