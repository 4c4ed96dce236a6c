"""Each Widget gets a ConfigMap holding its value."""

from pydantic import BaseModel, Field
from tenon import Crd, Kind, Pass, Policy


class Spec(BaseModel):
    value: str = Field(description="What the Widget's ConfigMap should hold.")


class Status(BaseModel):
    observed: str | None = Field(default=None, description="What the ConfigMap holds.")
    error: str | None = Field(default=None, description="Why the ConfigMap cannot be written.")


class Widget(BaseModel):
    spec: Spec
    status: Status | None = None


CRD = Crd(columns={"Observed": ".status.observed", "Error": ".status.error"})
WIDGET = Kind("my-policy.example.com/v1", "Widget", model=Widget, crd=CRD, can=["status"])
CONFIG_MAP = Kind("v1", "ConfigMap", can=["apply"])

policy = Policy("my-policy", "0.1.0", kinds=[CONFIG_MAP])


@policy.controller("widget", WIDGET)
def reconcile(run: Pass, widget: Widget) -> None:
    applied = run.apply(CONFIG_MAP, {"metadata": {"name": run.name}, "data": {"value": widget.spec.value}})
    run.set_status(Status(observed=widget.spec.value), after=applied, error_at="/error")
