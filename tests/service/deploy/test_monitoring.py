"""The alerts and the dashboard, in a real Prometheus that scrapes a real server under load."""

import json
import math
import re
import shutil
import urllib.parse
from pathlib import Path

import pytest
import yaml

from harness import BIN, TIMEOUT, Server, wait_until
from replicas import free_port
from services import DEPLOY, output_of, page_at, running

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/cytomill.json").read_text())
PANELS = {
    f"{panel['title']} {target['refId']}": target["expr"]
    .replace("$instance", ".*")
    .replace("$__rate_interval", "1m")
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
ALERTS = {
    rule["alert"]: rule["expr"]
    for rule in yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
}
SELECTOR = re.compile(r"\b(?:cytomill_\w+|up)\b(?:\{[^}]*\})?")


@pytest.fixture(scope="module")
def ask(tmp_path_factory, smear_path):
    """Calls Prometheus's API. The server has pretend GPUs, so that their series exist too."""
    folder = tmp_path_factory.mktemp("prometheus")
    server = Server(folder, "--backend=gpu", name="cytomill-faulty-server")
    shutil.copytree(DEPLOY / "prometheus", folder, dirs_exist_ok=True)
    config = yaml.safe_load((folder / "prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [urllib.parse.urlsplit(server.metrics_url).netloc]}]
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"

    def call(path, **parameters):
        page = page_at(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        return json.loads(page)["data"] if page else None

    flags = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"
    load = f"--server={server.address}", "--recipe=edges", "--concurrency=2", f"--seconds={TIMEOUT}"
    try:
        with (
            running("prometheus", *flags, f"--web.listen-address={address}", "--log.level=warn"),
            running(BIN / "cytomill-loadtest", smear_path, *load),
        ):
            busy = 'changes(cytomill_requests_total{rpc="Process",status="OK"}[1m]) > 2'
            wait_until(lambda: (call("query", query=busy) or {}).get("result"))
            yield call
    finally:
        server.stop()


def test_promtool_accepts_the_files_and_each_alert_fires_when_it_should():
    assert f"{len(ALERTS)} rules found" in output_of(
        "promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"
    )
    cases = Path(__file__).with_name("alert_cases.yml")
    output_of("promtool", "test", "rules", cases)
    assert all(f'alertname="{name}"' in cases.read_text() for name in ALERTS)


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_has_numbers(ask, name):
    series = ask("query", query=PANELS[name])["result"]
    assert any(math.isfinite(float(each["value"][1])) for each in series)


@pytest.mark.parametrize("name", PANELS | ALERTS)
def test_a_query_is_valid_and_each_series_in_it_exists(ask, name):
    query = (PANELS | ALERTS)[name]
    assert ask("query", query=query)["resultType"] == "vector"
    selectors = SELECTOR.findall(query)
    assert selectors
    for selector in selectors:
        assert ask("query", query=selector)["result"], selector


def test_the_rules_are_evaluated_and_none_fires(ask):
    def rules():
        return ask("rules")["groups"][0]["rules"]

    wait_until(lambda: all(rule["health"] != "unknown" for rule in rules()))
    assert {rule["name"]: rule["health"] for rule in rules()} == dict.fromkeys(ALERTS, "ok")
    assert all(rule["state"] != "firing" for rule in rules())


def test_the_dashboard_can_list_the_servers(ask):
    variable = DASHBOARD["templating"]["list"][1]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert len(ask(f"label/{label}/values", **{"match[]": metric})) == 1


def test_the_autoscaler_reads_a_metric_that_exists(ask):
    autoscaler = yaml.safe_load((DEPLOY / "kubernetes/autoscaler.yaml").read_text())
    name = autoscaler["spec"]["metrics"][0]["pods"]["metric"]["name"]
    (rule,) = yaml.safe_load((DEPLOY / "kubernetes/adapter-values.yaml").read_text())["rules"][
        "custom"
    ]
    assert rule["seriesQuery"].startswith(name + "{")
    parts = {"Series": name, "LabelMatchers": 'job="cytomill"', "GroupBy": "instance"}
    query = re.sub(r"<<\.(\w+)>>", lambda found: parts[found[1]], rule["metricsQuery"])
    assert ask("query", query=query)["result"]
