"""The webhooks of the `pools` fixture."""

from pathlib import Path

from tenon import Admission, Kind, Object, Pass, Policy, Version

POOL = Kind("test.example.com/v2", "Pool", optional=True)
OLD_POOL = Kind("test.example.com/v1", "Pool")


def renamed(pool: Object, old: str, new: str) -> Object:
    return {"spec": {new if field == old else field: value for field, value in pool["spec"].items()}}


def add_to(policy: Policy, config_map: Kind) -> None:
    policy.kinds = [*policy.kinds, POOL]
    policy.crds = [*policy.crds, Path(__file__).with_name("pools.yaml").read_text()]
    old = Version(
        OLD_POOL,
        lambda pool: renamed(pool, "size", "replicas"),
        lambda pool: renamed(pool, "replicas", "size"),
    )
    policy.conversion("versions", POOL, [old])

    @policy.mutating("defaults", POOL, selector="!plain")
    def defaults(_: Pass, request: Admission) -> None:
        request.object["spec"].setdefault("tier", "standard")

    @policy.validating("limits", POOL, operations=["CREATE", "UPDATE", "DELETE"])
    def limits(run: Pass, request: Admission) -> None:
        spec = request.object["spec"]
        if request.operation == "DELETE":
            if spec.get("tier") == "gold" and request.user.username != "owner":
                request.refuse("only its owner may delete a gold pool")
            return
        quota = run.get(config_map, "quota")
        if quota and spec["replicas"] > int(quota["data"]["replicas"]):
            request.refuse(f"the quota is {quota['data']['replicas']}")
        if request.old and spec["replicas"] < request.old["spec"]["replicas"]:
            request.refuse("a pool cannot shrink")
        if spec["replicas"] == 1:
            request.warn("one replica has no spare")
