"""The plan: writes, Events and when to run again."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias

from wit_world.imports import context, helpers, plan, types

from ._kind import Body, Key, Kind, alias, encode, strings, text, unsigned

EPOCH = datetime.fromtimestamp(0, UTC)


class Step:
    """One planned write. Steps are independent unless ordered by `after` or aimed at one object."""

    def __init__(self, handle: plan.Step) -> None:
        # A pass may hold only so many handles.
        self._number = helpers.number_of(handle)


Steps: TypeAlias = Step | Sequence[Step]
Target: TypeAlias = str | Key | Mapping[str, Any]
"""A name in the reconciled object's namespace, a key, or an object that was read."""


class Plan:
    """Nothing is written until the pass returns and its plan is checked.

    A step is skipped unless those in its `after` succeed, and `cluster` sends it to a member cluster. A step
    on an existing object is guarded by what this pass read of it; without a read it needs `guarded=False`.
    """

    def apply(
        self,
        kind: Kind[Any],
        desired: Body,
        *,
        owned: bool = True,
        adopt: bool = False,
        after: Steps = (),
        cluster: str | None = None,
    ) -> Step:
        """Server-side apply. `adopt` takes an existing object that has no controller."""
        step = plan.apply(alias(kind), encode(desired))
        if adopt:
            step.adopt()
        return finish(step, after, cluster, owned=owned)

    def create(
        self,
        kind: Kind[Any],
        desired: Body,
        *,
        owned: bool = True,
        after: Steps = (),
        cluster: str | None = None,
    ) -> Step:
        """Creates an object if it is absent. Never updates it."""
        return finish(plan.create(alias(kind), encode(desired)), after, cluster, owned=owned)

    def patch(
        self,
        kind: Kind[Any],
        target: Target,
        patch: Body,
        *,
        subresource: str | None = None,
        guarded: bool = True,
        after: Steps = (),
        cluster: str | None = None,
    ) -> Step:
        """A JSON merge patch."""
        step = plan.patch(alias(kind), key(target), encode(patch))
        if subresource is not None:
            step.subresource(text(subresource))
        return finish(step, after, cluster, guarded=guarded)

    def delete(
        self,
        kind: Kind[Any],
        target: Target,
        *,
        grace_period: timedelta | None = None,
        propagation: Literal["background", "foreground", "orphan"] | None = None,
        guarded: bool = True,
        after: Steps = (),
        cluster: str | None = None,
    ) -> Step:
        """Deletes an object. Already gone is success."""
        step = plan.delete(alias(kind), key(target))
        if grace_period is not None:
            step.grace_period(unsigned(grace_period.total_seconds()))
        if propagation is not None:
            step.propagation(plan.Propagation[propagation.upper()])
        return finish(step, after, cluster, guarded=guarded)

    def evict(
        self,
        kind: Kind[Any],
        target: Target,
        *,
        guarded: bool = True,
        after: Steps = (),
        cluster: str | None = None,
    ) -> Step:
        """Removes a Pod through the eviction API, which honours disruption budgets."""
        return finish(plan.evict(alias(kind), key(target)), after, cluster, guarded=guarded)

    def add_finalizer(
        self, kind: Kind[Any], target: Target, name: str, *, after: Steps = (), cluster: str | None = None
    ) -> Step:
        """Adds a finalizer that the controller or the kind declares."""
        return finish(plan.add_finalizer(alias(kind), key(target), text(name)), after, cluster)

    def remove_finalizer(
        self, kind: Kind[Any], target: Target, name: str, *, after: Steps = (), cluster: str | None = None
    ) -> Step:
        """Removes a finalizer that the controller or the kind declares."""
        return finish(plan.remove_finalizer(alias(kind), key(target), text(name)), after, cluster)

    def set_status(
        self,
        status: Body,
        *,
        after: Steps = (),
        otherwise: Body | None = None,
        error_at: str | Sequence[str] = (),
    ) -> Step:
        """The reconciled object's whole new status. Only the difference is written.

        If a step before it is refused, `otherwise` (by default the current status) is written instead, with
        the cause at each JSON pointer in `error_at`, such as `/error`. With neither, a `Ready` condition in
        `status` is set to `False`.
        """
        planned, pointers = encode(status), strings(error_at)
        instead = None if otherwise is None else encode(otherwise)
        step = plan.set_status(planned)
        if instead is not None:
            step.otherwise(instead)
        for pointer in pointers:
            step.error_at(pointer)
        return finish(step, after, None)

    def emit(
        self,
        reason: str,
        message: str,
        *,
        warning: bool = False,
        annotations: Mapping[str, str] | None = None,
        component: str | None = None,
        if_changed: Steps = (),
        if_failed: Steps = (),
    ) -> None:
        """An Event on the reconciled object, sent if all its conditions hold."""
        event = plan.emit(text(reason), text(message))
        if warning:
            event.warning()
        for name, value in (annotations or {}).items():
            event.annotate(text(name), text(value))
        if component is not None:
            event.component(text(component))
        for step in _handles(if_changed):
            event.if_changed(step)
        for step in _handles(if_failed):
            event.if_failed(step)

    def wake_at(self, time: datetime) -> None:
        """Runs again no later than `time`, which needs a time zone. The earliest request wins."""
        plan.wake_at(unsigned(_nanoseconds(time - EPOCH), 64))

    def wake_after(self, delay: timedelta) -> None:
        """Runs again no later than this long from now."""
        plan.wake_at(unsigned(context.now() + _nanoseconds(delay), 64))

    def retry(self, reason: str) -> None:
        """Carries out the plan, then counts the pass as failed. An exception discards the plan instead."""
        plan.retry(text(reason))


def _nanoseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1) * 1000


def _handles(steps: Steps) -> Iterator[plan.Step]:
    return (helpers.step_at(step._number) for step in ([steps] if isinstance(steps, Step) else steps))


def key(target: Target) -> types.Key:
    """A target as the host takes it."""
    if isinstance(target, str):
        target = Key(None, target)
    elif isinstance(target, Mapping):
        target = Key(target["metadata"].get("namespace"), target["metadata"]["name"])
    return types.Key(None if target.namespace is None else text(target.namespace), text(target.name))


def finish(
    step: plan.Step, after: Steps, cluster: str | None, *, owned: bool = True, guarded: bool = True
) -> Step:
    """Gives a planned write its options."""
    for earlier in _handles(after):
        step.after(earlier)
    if cluster is not None:
        step.cluster(text(cluster))
    if not owned:
        step.unowned()
    if not guarded:
        step.unguarded()
    return Step(step)
