"""The alerts and the dashboard that the chart ships."""

import json
from pathlib import Path

import yaml

FILES = Path(__file__).parents[3] / "helm" / "cairn" / "files"


def alerts():
    return [rule for group in yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"] for rule in group["rules"]]


def dashboard_queries():
    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    return [query.replace("$__rate_interval", "1m").replace("$namespace", ".*") for query in queries]
