import json

import pytest

from lab import logwake
from lab.host import LOOPBACK

CLEAN = """\
name: shop
source:
  url: ${FROM}
sink:
  url: ${TO}
  namespace: raw
  commit_interval: 500ms
tables:
  - "t*"
  - "!tmp"
  - name: users
    as: clients
"""

AS_JSON = {
    "name": "shop",
    "source": {"url": "${FROM}"},
    "sink": {"url": "${TO}", "namespace": "raw"},
    "tables": ["t*", "!tmp", {"name": "users", "as": "clients"}],
}

SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "letter case": CLEAN.replace("source:", "Source:").replace("url:", "URL:").replace("ms", " MS").encode(),
    "spaces": CLEAN.replace("\n", "  \n").replace(": ", ":   ").encode(),
    "unquoted exclusion": CLEAN.replace('"!tmp"', "!tmp").encode(),
    "json": json.dumps(AS_JSON).encode(),
    "json with tabs and a bom": json.dumps(AS_JSON, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_means_the_same_however_it_was_saved(mirror, form, tmp_path, monkeypatch):
    for name in ("t", "tmp", "users", "other"):
        mirror.source.create_collection(name)
    monkeypatch.setenv("FROM", mirror.source_url)
    monkeypatch.setenv("TO", mirror.sink_url)
    (tmp_path / "pipeline").write_bytes(SAVED[form])
    result = logwake.run("check", "-c", str(tmp_path / "pipeline"))
    assert result.stdout.splitlines() == [
        f"{mirror.name}.t -> raw.t",
        f"{mirror.name}.users -> raw.clients",
        "The pipeline 'shop' is ready to start.",
    ], result.stderr


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("name: a\nsorce:\n  url: x", 2, "nearest known key is 'source'"),
        ("tables:\n  - name: t\n    exlude: [a]", 3, "nearest known key is 'exclude'"),
        ("name: a\nName: b", 2, "given twice"),
        ("source:\n  url: ${UNSET_VARIABLE}", 2, "UNSET_VARIABLE is not set"),
        ("source: mongodb://app:hunter2@host/db", 1, "takes keys with values"),
        ("sink:\n  commit_interval: 5", 2, "with its unit"),
        ("sink:\n  roll_size: big", 2, "write a size"),
        ("sink:\n  roll_size: 1MB", 2, "only a sink of files"),
        ("source:\n  workers: 0", 2, "from 1 to 64"),
        ("sink:\n  mode: sideways", 2, "no mode 'sideways'"),
        ("tables:\n  - name: t\n    types: {a: bignum}", 3, "unknown type 'bignum'"),
        ("tables:\n  - name: t\n    exclude: a, b", 3, "one name or several"),
        ("tables:\n  - name: t\n    exclude:\n      a\n      b", 3, "one name or several"),
        ("tables:\n  - name: t\n    exclude: [_id.ssn]", 2, "_id is the key"),
        ("tables:\n  - name: t\n    exclude: [_id]", 2, "_id is the key"),
        ("tables:\n  - name: 't*'\n    as: u", 2, "every table of a pattern"),
        ("tables:\n  - as: u", 2, "has no name"),
        ("tables: []", 1, "is empty"),
        ("tables:\n  - a\n  - *_log", 3, "not valid YAML"),
        ("source:\n  password: *hunter2", 2, "a value starts with *"),
        ("source: {password:hunter2}", 1, "a colon and a space"),
        ("source: {password=hunter2}", 1, "a colon and a space"),
        ("name: a\n---\nname: b", 3, "second YAML document"),
    ],
)
def test_a_wrong_file_is_told_by_line(tmp_path, text, line, message):
    (tmp_path / "pipeline.yml").write_text(text)
    result = logwake.run(
        "check", "-c", str(tmp_path / "pipeline.yml"), "--from", f"mongodb://{LOOPBACK}:1/db"
    )
    assert result.returncode == 2
    assert f"pipeline.yml, line {line}:" in result.stderr
    assert message in result.stderr
    assert "hunter2" not in result.stderr


def test_an_endless_file_is_refused():
    result = logwake.run("check", "-c", "/dev/zero")
    assert result.returncode == 2
    assert "larger than 1 MiB" in result.stderr
