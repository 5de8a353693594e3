import re

import pytest

from lab import logwake
from lab.host import ROOT

# Those with Kafka run among its tests, which have a broker.
EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if "kafka" not in path.name)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_runs(request, example, monkeypatch, tmp_path):
    text = example.read_text()
    for variable in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(variable, "secret")
    pipeline = request.getfixturevalue("mirror" if "mongodb" in text else "capture")
    for name in ("orders", "users"):
        if "mongodb" in text:
            pipeline.source[name].insert_one({"_id": 1})
        else:
            pipeline.run(
                f"CREATE TABLE {name} AS SELECT 'a' AS email, 'b' AS password, now() AS placed_at",
                f"ALTER TABLE {name} REPLICA IDENTITY FULL",
            )
    monkeypatch.chdir(tmp_path)
    sink = [] if "file:" in text else ["--to", "iceberg:lake" if "iceberg+" in text else pipeline.sink_url]
    # Everything stays on this machine.
    example = tmp_path / example.name
    example.write_text(text.replace("s3://", ""))
    result = logwake.run("run", "--once", "-c", str(example), "--from", pipeline.source_url, *sink)
    assert result.returncode == 0, result.stderr
    assert "copied 1 rows" in result.stderr
