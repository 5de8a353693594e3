import json
import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

LISTEN = ("--listen", "0")


class Endpoint:
    """What a process that was started with LISTEN serves."""

    def __init__(self, running):
        running.wait_for_log("status page is at")
        self.url = re.search(r"status page is at (http://[^ /]+)", running.log)[1]

    def get(self, path, **request):
        try:
            with build_opener(ProxyHandler({})).open(
                Request(self.url + path, **request), timeout=10
            ) as answer:
                return answer.status, answer.read().decode()
        except HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read().decode()

    def status(self):
        return json.loads(self.get("/api/status")[1])

    def tables(self):
        return {table["table"].split(".", 1)[1]: table for table in self.status()["tables"]}

    def metric(self, name, **labels):
        """None if there is no such series."""
        for family in text_string_to_metric_families(self.get("/metrics")[1]):
            for sample in family.samples:
                if sample.name == f"logwake_{name}" and labels.items() <= sample.labels.items():
                    return sample.value
        return None
