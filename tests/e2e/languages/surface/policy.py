"""Uses every part of the Python SDK. A Widget's name chooses the act, and policy.ts does the same."""

import json
import logging
import random
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pools
import template  # type: ignore[import-not-found]  # The test moves the template's policy here.
from sample import DRAFT, SAMPLE, double
from tenon import (
    Check,
    Counter,
    Gauge,
    Incoming,
    Key,
    Kind,
    Object,
    Pass,
    Policy,
    ReadError,
    Response,
    SendError,
    span,
)


class Data(TypedDict):
    data: dict[str, str]


WIDGET = Kind("bench.example.com/v1", "Widget", can=["status"])
CONFIG_MAP = Kind("v1", "ConfigMap", can=["apply", "create", "patch", "delete"], finalizers=["example.com/*"])
SOME = Kind[Data]("v1", "ConfigMap", alias="Some", selector="tier=web")
KEPT = Kind[Data]("v1", "ConfigMap", alias="Kept", selector="tier=web", fields=["/data/x"])
POD = Kind("v1", "Pod", can=["read", "create", "evict", "log"])
DEPLOYMENT = Kind("apps/v1", "Deployment", can=["read", "scale"])
GADGET = Kind("absent.example.com/v1", "Gadget", plural="gadgetry", optional=True)
SECRET = Kind("v1", "Secret")
VAULT = Kind("v1", "Secret", alias="Vault", can=["read", "create"])
JOB = Kind("batch/v1", "Job", can=["read", "create", "delete"])
ROLE = Kind("rbac.authorization.k8s.io/v1", "Role", can=["patch", "adopt"], escalate=["reader"])
BINDING = Kind("rbac.authorization.k8s.io/v1", "RoleBinding", can=["create"], bind=["Role/reader"])

policy = Policy(
    "surface",
    "1.2.3",
    kinds=[CONFIG_MAP, SOME, KEPT, POD, DEPLOYMENT, GADGET, ROLE, BINDING, VAULT, JOB, SAMPLE, DRAFT],
    settings={"type": "object", "properties": {"greeting": {"type": "string"}}},
    one_at_a_time=True,
)
pools.add_to(policy, CONFIG_MAP)
policy.mutating("double", DRAFT)(double)
log = logging.getLogger(__name__)


def names(objects: list[Object]) -> str:
    return " ".join(found["metadata"]["name"] for found in objects)


def outcome(call: Callable[[], object]) -> str:
    try:
        call()
    except (ReadError, SendError) as error:
        return error.reason
    return "answered"


def reads(run: Pass, widget: Object) -> None:
    run.set_status(
        {
            "here": names(run.list(CONFIG_MAP)),
            "there": names(run.list(CONFIG_MAP, namespace="other")),
            "everywhere": names(run.list(CONFIG_MAP, all_namespaces=True)),
            "labelled": names(run.list(CONFIG_MAP, selector="tier=web")),
            "children": names(run.list(CONFIG_MAP, controlled_by="parent-uid")),
            "where": names(run.list(CONFIG_MAP, where={"/data/x": "2"})),
            "narrow": [found["data"] for found in run.list(SOME, fields=["/data/x"])],
            "kept": [found["data"] for found in run.list(KEPT)],
            "absent": run.get(CONFIG_MAP, "absent") is None,
            "applied": run.is_applied(CONFIG_MAP, {"metadata": {"name": "absent"}}),
            "undeclared": outcome(lambda: run.get(SECRET, "key")),
            "member": outcome(lambda: run.list(CONFIG_MAP, cluster="east")),
            "greeting": run.settings["greeting"],
            "now": [run.now.timestamp(), datetime.now(UTC).timestamp()],
            "parsed": datetime.strptime("2030 +0000", "%Y %z").year,
            "inputs": [run.selected, len(run.clusters), len(run.last_failures), len(run.random(5))],
        }
    )


def writes(run: Pass, widget: Object) -> None:
    finalizer = run.add_finalizer(WIDGET, widget, "example.com/hold")
    adopted = run.apply(CONFIG_MAP, {"metadata": {"name": "a"}, "data": {"x": "9"}}, adopt=True)
    made = run.create(CONFIG_MAP, {"metadata": {"name": "new"}}, owned=False, after=[finalizer, adopted])
    run.patch(CONFIG_MAP, Key("other", "c"), {"data": {"x": "8"}}, guarded=False)
    run.patch(DEPLOYMENT, "web", {"spec": {"replicas": 3}}, subresource="scale", guarded=False)
    run.delete(CONFIG_MAP, "b", grace_period=timedelta(seconds=5), propagation="orphan", guarded=False)
    run.evict(POD, "pod", guarded=False)
    if held := run.get(CONFIG_MAP, "held"):
        run.remove_finalizer(CONFIG_MAP, held, "example.com/old")
    run.emit("Made", "made it", warning=True, annotations={"a": "b"}, component="surface", if_changed=made)
    run.emit("Lost", "never sent", if_failed=made)
    run.wake_at(run.now + timedelta(hours=1))
    run.wake_after(timedelta(seconds=90))


def calls(run: Pass, widget: Object) -> None:
    url = "https://api.example.com/items"
    got = run.http("GET", url, headers={"accept": "*/*"}, timeout=timedelta(seconds=1), bearer_token="token")
    put = run.http("PUT", url, json=got.json(), basic_auth="user", client_certificate="tls")
    run.http("POST", url, body="héllo", form_login=("user", "https://api.example.com/login"))
    slow = outcome(
        lambda: run.http(
            "GET",
            "https://slow.example.com/",
            basic_auth_keys=("user", "who", "word"),
            client_certificate_keys=("tls", "cert", "key"),
            trust_config_map=("keys/ca", "bundle"),
        )
    )
    run.set_status({"put": [put.status, put.header("Retry-After"), put.text()], "slow": slow})


def many(run: Pass, widget: Object) -> None:
    last = run.set_status({"planned": True})
    for number in range(0 if "status" in widget else 1100):
        last = run.create(CONFIG_MAP, {"metadata": {"name": f"c{number}"}}, after=last)


def helps(run: Pass, widget: Object) -> None:
    job = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "none"}]}}}}
    last = run.run_job_before_deletion(JOB, {**job, "metadata": {"name": "last"}}, "example.com/hold")
    if last.state == "done":
        return
    secret = run.generate_secret(VAULT, {"metadata": {"name": "key"}}, ["password"], owned=False)
    first = run.run_job(JOB, {**job, "metadata": {"name": "first"}}, widget["spec"]["value"], after=secret)
    for name in widget["spec"]["names"]:
        run.create(CONFIG_MAP, {"metadata": {"name": name}})
    run.keep(CONFIG_MAP, "spared")
    pruned = run.prune(CONFIG_MAP, after=secret)
    run.set_condition("Known", None, "Silent")
    conditions = run.set_condition("Ready", first.state == "done", "Job", first.message)
    status = {"jobs": [first.state, last.state], "conditions": conditions}
    run.set_status(status, after=[*first.steps, *last.steps, *pruned])


def rolls(run: Pass, widget: Object) -> None:
    def child(name: str) -> Object:
        return {"metadata": {"name": name}, "data": {"x": widget["spec"]["value"]}}

    left = run.update(CONFIG_MAP, child("left"), "on-delete")
    run.update(CONFIG_MAP, child("anew"), "recreate")
    progress = run.roll(CONFIG_MAP, [child("r1"), child("r2")], "in-place", [Check("Up")], after=left or [])
    run.prune(CONFIG_MAP)
    obstacle = run.obstacle(CONFIG_MAP, child("r1"), [Check("Up", None, "Fine")])
    run.set_status({"waiting": progress.waiting, "obstacle": obstacle}, after=progress.steps)


def typed(run: Pass, widget: Object) -> None:
    sample = run.list(SAMPLE)[0]
    run.set_status({"disk": sample.spec.disk, "mode": sample.spec.mode, "replicas": sample.spec.replicas})


def retries(run: Pass, widget: Object) -> None:
    run.set_status({"written": True})
    run.retry("not ready yet")


def refused(run: Pass, widget: Object) -> None:
    applied = run.apply(CONFIG_MAP, {"metadata": {"name": "a"}})
    run.set_status({"done": True}, after=applied, otherwise={"done": False}, error_at=["/error", "/last/why"])


def copies(run: Pass, widget: Object) -> None:
    reply = run.http("GET", "https://api.example.com/id", authorization=("Token", "keys/a", "b")).json()
    run.set_status({**widget["spec"], "reply": reply, "own": json.dumps(widget["spec"]["least"])})


def unwritable(run: Pass, widget: Object) -> None:
    def attempt(value: object) -> str:
        try:
            run.is_applied(CONFIG_MAP, {"metadata": {"name": "a"}, "data": value})
        except ValueError:
            return "raised"
        return "written"

    values = [[float("nan")], {"x": float("inf")}, -float("inf"), "\ud83e", {"\udd80": ""}]
    run.set_status({"outcomes": [attempt(value) for value in values]})


def draw() -> int | str:
    try:
        return len(secrets.token_bytes(8))
    except RuntimeError:
        return "refused"


DRAWN_EARLY = draw()


def draws(run: Pass, widget: Object) -> None:
    run.set_status({"early": DRAWN_EARLY, "late": draw()})


def mistyped(run: Pass, widget: Object) -> None:
    run.set_status({"written": True})
    run.get(CONFIG_MAP, widget["metadata"])


def live(run: Pass, widget: Object) -> None:
    with span("greeting", size=1):
        print("printed by", run.name)
        log.warning("logged by %s", run.name, extra={"answer": 42})
    pod = {
        "metadata": {"name": run.name, "annotations": {"dev.tenon.dev/log": "from the pod"}},
        "spec": {"containers": [{"name": "main", "image": "none"}]},
    }
    Counter("pods", "Pods made.").add(if_changed=run.create(POD, pod), size=1)
    Gauge("widgets", "Widgets seen.").set(1.5, state="live")
    if (run.get(POD, run.name) or {}).get("status", {}).get("phase") == "Running" and "status" not in widget:
        seen = [run.pod_log(POD, run.name, "main", 8).decode(), outcome(lambda: run.list(GADGET))]
        run.set_status({"observed": f"{' '.join(seen)}: {random.random()}"})


ACTS = {
    act.__name__: act for act in (reads, writes, calls, many, retries, refused, copies, unwritable, mistyped)
}
ACTS.update(draws=draws, helps=helps, rolls=rolls, typed=typed)
ACTS["greeting"] = lambda run, widget: template.reconcile(run, run.get(template.WIDGET, run.name))


def farewell(run: Pass) -> None:
    run.create(CONFIG_MAP, {"metadata": {"name": f"{run.name}-was-here"}}, owned=False)


@policy.controller("act", WIDGET, selector="!ignored", finalizers=["example.com/hold"], on_deleted=farewell)
def reconcile(run: Pass, widget: Object) -> None:
    ACTS.get(run.name, live)(run, widget)


@policy.controller("narrow", WIDGET, selector="narrow", fields=["/spec/value"])
def narrow(run: Pass, widget: Object) -> None:
    run.set_status({"given": widget["spec"]})


def serve(run: Pass, request: Incoming) -> Response:
    if request.path == "/broken":
        raise ValueError("the handler broke")
    seen = [
        request.method,
        request.path,
        request.query,
        request.header("X-Note"),
        request.text(),
        request.peer,
    ]
    return Response.of_json({"seen": seen, "widgets": names(run.list(WIDGET))}, 201)
