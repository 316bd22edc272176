"""The alerts and the dashboard, as Prometheus reads them."""

import re
import shutil
import subprocess
from pathlib import Path

import yaml

from cairn_runtime.telemetry import metrics
from tests.conftest import missing
from tests.support.kubernetes.alerts import alerts, dashboard_queries

CASES = Path(__file__).with_name("alerts.test.yaml")
DOCS = Path(__file__).parents[2] / "docs"


def promtool(*arguments):
    if not shutil.which("promtool"):
        missing("needs promtool, from the system package prometheus")
    ran = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_each_alert_fires_when_it_should_and_only_then():
    tested = {
        case["alertname"] for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]
    }
    assert tested == {alert["alert"] for alert in alerts()}
    promtool("test", "rules", CASES)


def test_the_dashboards_queries_parse(tmp_path):
    rules = [{"record": f"panel_{number}", "expr": query} for number, query in enumerate(dashboard_queries())]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_each_alert_has_its_runbook_entry():
    entries = re.findall(r"^### (Cairn\w+)$", (DOCS / "runbook.md").read_text(), re.MULTILINE)
    assert entries == [alert["alert"] for alert in alerts()]
    for alert in alerts():
        assert alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}"


def test_each_metric_is_in_the_manual():
    manual = (DOCS / "reference.md").read_text()
    assert [metric.name for metric in metrics.ALL if f"`{metric.name}`" not in manual] == []
