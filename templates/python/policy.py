"""Each Widget gets a ConfigMap holding its value."""

from pathlib import Path

from tenon import Kind, Object, Pass, Policy

WIDGET = Kind("my-policy.example.com/v1", "Widget", can=["status"])
CONFIG_MAP = Kind("v1", "ConfigMap", can=["apply"])

# The top level runs once, during the build, and only it can read files.
CRDS = Path(__file__).with_name("crds.yaml").read_text(encoding="utf-8")

policy = Policy("my-policy", "0.1.0", kinds=[CONFIG_MAP], crds=[CRDS])


@policy.controller("widget", WIDGET)
def reconcile(run: Pass, widget: Object) -> None:
    value = widget["spec"]["value"]
    applied = run.apply(CONFIG_MAP, {"metadata": {"name": run.name}, "data": {"value": value}})
    run.set_status({"observed": value}, after=applied, error_at="/error")
