"""What most operators need: pruning, conditions, Secrets, Jobs and updates. The host does the work."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from wit_world.imports import helpers, updates

from ._kind import Body, Kind, Object, alias, encode, strings, text
from ._plan import Step, Steps, Target, finish, key
from ._reads import read

JobState: TypeAlias = Literal["idle", "running", "failed", "done"]
Strategy: TypeAlias = Literal["in-place", "recreate", "on-delete"]

_STATES: dict[helpers.JobState, JobState] = {
    helpers.JobState.IDLE: "idle",
    helpers.JobState.RUNNING: "running",
    helpers.JobState.FAILED: "failed",
    helpers.JobState.DONE: "done",
}
_STRATEGIES: dict[Strategy, updates.Strategy] = {
    "in-place": updates.Strategy.IN_PLACE,
    "recreate": updates.Strategy.RECREATE,
    "on-delete": updates.Strategy.ON_DELETE,
}


class JobRun(NamedTuple):
    """How far a Job is, the same for people, and what this pass planned for it."""

    state: JobState
    message: str
    steps: list[Step]


class Check(NamedTuple):
    """A condition that a child's status must have. A `status` or `reason` of None matches any."""

    condition: str
    status: str | None = "True"
    reason: str | None = None


class Progress(NamedTuple):
    """What this pass planned of a rolling update, and why that is not over. `waiting` is None once it is."""

    steps: list[Step]
    waiting: str | None


class Helpers:
    """These read and plan as the policy would, so its kinds must allow what they do."""

    def prune(self, kind: Kind[Any], *, after: Steps = ()) -> list[Step]:
        """Deletes the children of this kind that the pass has not applied, created or kept so far."""
        return _steps(read(lambda: helpers.prune(alias(kind))), after)

    def keep(self, kind: Kind[Any], target: Target) -> None:
        """Spares a child from `prune` without writing it."""
        helpers.keep(alias(kind), key(target))

    def set_condition(self, type_: str, status: bool | None, reason: str, message: str = "") -> list[Object]:
        """The object's conditions, with this one and those set before, for `set_status`. None is Unknown."""
        if status is not None and not isinstance(status, bool):
            raise TypeError(f"a condition's status is True, False or None, not {status!r}")
        condition = helpers.Condition(text(type_), status, text(reason), text(message))
        conditions: list[Object] = json.loads(helpers.set_condition(condition))
        return conditions

    def generate_secret(
        self, kind: Kind[Any], secret: Body, keys: Sequence[str], *, owned: bool = True, after: Steps = ()
    ) -> Step:
        """Creates a Secret if it is absent, with 32 random letters and digits at each of `keys`."""
        number = read(lambda: helpers.generate_secret(alias(kind), encode(secret), strings(keys)))
        return finish(helpers.step_at(number), after, None, owned=owned)

    def run_job(self, kind: Kind[Any], job: Body, revision: str, *, after: Steps = ()) -> JobRun:
        """Runs a Job once for each revision. It waits for that of another one to end, and replaces it."""
        return _job(read(lambda: helpers.run_job(alias(kind), encode(job), text(revision))), after)

    def run_job_before_deletion(self, kind: Kind[Any], job: Body, finalizer: str) -> JobRun:
        """Holds the object with a finalizer, and once it is deleted, until the Job has succeeded.

        No Job can start in a namespace that is being deleted, so there this logs a warning and lets go.
        """
        return _job(read(lambda: helpers.run_job_before_deletion(alias(kind), encode(job), text(finalizer))))

    def update(self, kind: Kind[Any], desired: Body, strategy: Strategy, *, after: Steps = ()) -> Step | None:
        """Creates a child if it is absent, and otherwise follows the strategy."""
        step = read(lambda: updates.update(alias(kind), encode(desired), _strategy(strategy)))
        return None if step is None else finish(step, after, None)

    def obstacle(self, kind: Kind[Any], desired: Body, checks: Sequence[Check] = ()) -> str | None:
        """Why a child is not yet like `desired`, seen as such by its own controller, and past the checks."""
        return read(lambda: updates.obstacle(alias(kind), encode(desired), _checks(checks)))

    def roll(
        self,
        kind: Kind[Any],
        desired: Sequence[Body],
        strategy: Strategy,
        checks: Sequence[Check] = (),
        *,
        after: Steps = (),
    ) -> Progress:
        """Creates the absent children, and updates the others one at a time, as each passes the checks."""
        objects = [encode(child) for child in desired]
        progress = read(lambda: updates.roll(alias(kind), objects, _strategy(strategy), _checks(checks)))
        return Progress([finish(step, after, None) for step in progress.steps], progress.waiting)


def _steps(numbers: list[int], after: Steps) -> list[Step]:
    return [finish(helpers.step_at(number), after, None) for number in numbers]


def _job(run: helpers.JobRun, after: Steps = ()) -> JobRun:
    return JobRun(_STATES[run.state], run.message, _steps(run.steps, after))


def _strategy(name: Strategy) -> updates.Strategy:
    if name not in _STRATEGIES:
        raise ValueError(f"there is no strategy {name!r}: use {', '.join(_STRATEGIES)}")
    return _STRATEGIES[name]


def _checks(checks: Sequence[Check]) -> list[updates.Check]:
    def optional(value: str | None) -> str | None:
        return None if value is None else text(value)

    return [updates.Check(text(it.condition), optional(it.status), optional(it.reason)) for it in checks]
