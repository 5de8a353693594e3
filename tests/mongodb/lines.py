"""A pipeline into files, and reading them."""

from bson import json_util

from tests.pipeline import Pipeline


class ToFiles(Pipeline):
    def __init__(self, source_url, folder, *arguments):
        self.folder = folder / "out"
        super().__init__(source_url, f"file:{self.folder}", folder / "files.json", *arguments)

    def files(self, table):
        return sorted(self.folder.glob(f"*.{table}/*.jsonl"))

    def lines(self, table):
        return [
            json_util.loads(line) for file in self.files(table) for line in file.read_text().split("\n")[:-1]
        ]

    def changes(self, table):
        return [(line["op"], line["key"], line["after"]) for line in self.lines(table)]
