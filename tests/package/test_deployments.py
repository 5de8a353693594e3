"""The systemd unit and the Helm chart, as far as their own tools can tell without running them."""

import json
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from lab.host import ROOT
from tests.package.machine import tool

CHART = ROOT / "packaging/helm/logwake"
MONGODB = "mongodb://app:${PASSWORD}@db1/shop?replicaSet=rs0&tls=true"
KAFKA = "kafka://broker:9092/shop"


def helm(*command, **values):
    arguments = [tool("helm"), *command, CHART, "--values=-"]
    return subprocess.run(arguments, input=json.dumps(values), capture_output=True, text=True)


@pytest.mark.parametrize(("mode", "url"), [("standby", MONGODB), ("workers", KAFKA)])
def test_the_chart_hands_on_its_configuration_and_only_standbys_stand_by(mode, url):
    config = {"source": {"url": url}, "sink": {"url": "postgresql://db2/warehouse"}}
    values = {"mode": mode, "config": config, "secretName": "shop", "caConfigMap": "authorities"}
    linted = helm("lint", "--strict", **values)
    assert linted.returncode == 0, linted.stdout
    made = {part["kind"]: part for part in YAML().load_all(helm("template", **values).stdout)}
    assert YAML().load(made["ConfigMap"]["data"]["pipeline.yml"]) == config
    (container,) = made["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert ("--standby" in container["args"]) == (mode == "standby")


def test_the_chart_refuses_a_mode_that_does_not_fit_its_source():
    assert "set config.source.url" in helm("template").stderr
    assert "takes mode" in helm("template", config={"source": {"url": KAFKA}}).stderr
    assert "takes mode" in helm("template", mode="workers", config={"source": {"url": MONGODB}}).stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_once_the_tarball_is_in_usr_local(unpacked):
    mounts = ["--dev-bind", "/", "/", "--ro-bind", unpacked, "/usr/local"]
    command = [tool("bwrap"), *mounts, "systemd-analyze", "verify", "logwake@shop.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "logwake" in result.stderr) == (0, False), result.stderr
