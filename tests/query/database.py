"""A MongoDB database, and `logwake query` over it."""

import json
import subprocess

from bson import json_util

from lab import logwake

CASE_BLIND = {"locale": "en", "strength": 2}


class Database:
    def __init__(self, mongo, name):
        self.source = mongo.client[name]
        self.url = mongo.url(name)

    def fill(self, values, name="t", field="a", **options):
        """Documents 1, 2 and so on, and a view of them called v. An ellipsis leaves the field out."""
        self.source.create_collection(name, **options)
        self.source[name].insert_many(
            {"_id": i} | ({} if value is ... else {field: value}) for i, value in enumerate(values, 1)
        )
        self.source.create_collection("v", viewOn=name, pipeline=[], **options)

    def attempt(self, *arguments, script=None):
        command = [logwake.PROGRAM, "query", "--from", self.url, *arguments]
        return subprocess.run(
            command, input=script, capture_output=True, text=True, timeout=3600, check=False
        )

    def text(self, *arguments, script=None):
        result = self.attempt(*arguments, script=script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *arguments, status=1):
        result = self.attempt(*arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert "fix:" in result.stderr
        return result.stderr

    def rows(self, *arguments):
        return [json.loads(line) for line in self.text("--format", "jsonl", *arguments).split("\n")[:-1]]

    def types(self, table="t", *options):
        return {row["column_name"]: row["column_type"] for row in self.rows(f"DESCRIBE {table}", *options)}

    def explain(self, *arguments):
        """Of one scan. A verdict lists the predicates that got it."""
        plan = {"exact": [], "superset": [], "not pushed": []}
        for line in self.text("--explain", *arguments).splitlines()[1:]:
            name, value = (part.strip() for part in line.split(":", 1))
            if name in plan:
                plan[name].append(value)
            else:
                plan[name] = json_util.loads(value) if value.startswith("{") else value
        return plan

    def assert_keeps(self, expected, *options):
        """The ids that each predicate keeps, on the collection and its view, with and without pushdown."""
        for table in "tv":
            script = "".join(
                f"SELECT coalesce(list(_id ORDER BY _id), []) AS ids FROM {table} WHERE {predicate};\n"
                for predicate in expected
            )
            for pushdown in [], ["--no-pushdown"]:
                lines = self.text("--format", "jsonl", *options, *pushdown, script=script).splitlines()
                found = dict(zip(expected, (json.loads(line)["ids"] for line in lines), strict=True))
                assert found == expected, (table, pushdown, found)

    def profile(self, *arguments):
        """The result, and the server's account of the reads that were not for the sample."""
        self.source.command("profile", 2)
        rows = self.rows(*arguments)
        self.source.command("profile", 0)
        entries = list(self.source.system.profile.find({"appName": "logwake"}))
        self.source.system.profile.drop()

        def is_for_the_query(entry):
            command = entry.get("originatingCommand", entry["command"])
            return "projection" in command or any("$group" in stage for stage in command.get("pipeline", []))

        return rows, [entry for entry in entries if is_for_the_query(entry)]
