"""The benchmarks' workload on kopf. ../README.md has the rules that every peer follows."""

import asyncio
import base64
import json
import logging
import os
import ssl
from pathlib import Path
from typing import Any

import aiohttp
import kopf

CONCURRENCY = 16
WIDGETS = "bench.example.com/v1"


@kopf.on.login()
def login(**arguments: Any) -> kopf.ConnectionInfo | None:
    return kopf.login_with_kubeconfig(**arguments)


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    # The local control plane writes its kubeconfig as JSON, with one cluster and one token.
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    memo.slots = asyncio.Semaphore(CONCURRENCY)
    memo.session = aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=authority)),
        headers={"Authorization": f"Bearer {user['token']}"},
        raise_for_status=True,
    )


@kopf.index("v1", "configmaps")
async def config_maps(namespace: str | None, name: str | None, body: kopf.Body, **_: Any) -> dict[Any, Any]:
    return {(namespace, name): body.get("data", {}).get("value")}


async def patch(session: aiohttp.ClientSession, path: str, form: str, body: dict[str, Any]) -> None:
    headers = {"Content-Type": f"application/{form}"}
    async with session.patch(path, data=json.dumps(body), headers=headers) as reply:
        await reply.read()


@kopf.on.event(WIDGETS, "widgets")
async def reconcile(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo, **others: Any) -> None:
    if event["type"] == "DELETED":
        return
    namespace, name, value = body.meta.namespace, body.meta.name, body.spec["value"]
    async with memo.slots:
        if value not in others["config_maps"].get((namespace, name), []):
            metadata = {"name": name, "ownerReferences": [kopf.build_owner_reference(body)]}
            child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": value}}
            path = f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=peer&force=true"
            await patch(memo.session, path, "apply-patch+yaml", child)
        if body.status.get("observed") != value:
            path = f"/apis/{WIDGETS}/namespaces/{namespace}/widgets/{name}/status"
            await patch(memo.session, path, "merge-patch+json", {"status": {"observed": value}})


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    kopf.run(clusterwide=True, standalone=True)
