"""A case's fields: checking them, and what follows from them."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from casenote.errors import InputError
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    MAX_LIST_ITEMS,
    MAX_QUERY_CHARS,
    check_optional,
    check_share,
    check_text,
)
from casenote.records.cases import SUCCESS
from casenote.store.cases import CaseFields
from casenote.store.values import digest

MAX_PLAN_CHARS = 100_000

Plan = str | list[str]


def check_task(value: object) -> str:
    return check_text(value, "task", MAX_QUERY_CHARS)


def check_plan(value: object) -> Plan:
    """Text is kept as it is, and so is a list of steps, less the blank ones."""
    if isinstance(value, str):
        return check_text(value, "plan", MAX_PLAN_CHARS) if value.strip() else ""
    if isinstance(value, Mapping) and "plan" in value:
        value = value["plan"]
    if not isinstance(value, list | tuple):
        raise InputError(f"plan must be text or a list of steps, not {type(value).__name__}")
    if len(value) > MAX_LIST_ITEMS:
        raise InputError(f"plan has {len(value):,} steps; the limit is {MAX_LIST_ITEMS}")
    texts = (step.get("description", step) if isinstance(step, Mapping) else step for step in value)
    steps = [step for text in texts if (step := check_optional(text, "each step of the plan", MAX_PLAN_CHARS))]
    if (size := sum(map(len, steps))) > MAX_PLAN_CHARS:
        raise InputError(f"plan has {size:,} characters; the limit is {MAX_PLAN_CHARS:,}")
    return steps


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "task": check_task,
    "plan": check_plan,
    "reward": lambda value: check_share(value, "reward"),
    "lesson": lambda value: check_optional(value, "lesson", MAX_CONTEXT_CHARS),
    "run": lambda value: check_optional(value, "run"),
    "reason": lambda value: check_optional(value, "reason", MAX_CONTEXT_CHARS),
}
OWN_FIELDS = tuple(_CHECKS)


def check_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    for name in values:
        if name not in _CHECKS:
            raise InputError(f"a case has no field {name!r:.40}; its fields are {', '.join(_CHECKS)}")
    return {name: _CHECKS[name](value) for name, value in values.items()}


def check_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r:.40}")
    return value


def checked_case(**values: Any) -> CaseFields:
    """One try, from what a caller gave."""
    return CaseFields(**check_fields(values))


def steps_of(plan: Plan) -> tuple[str, ...]:
    """Text is one step, unless it is the JSON that Memento's planner writes."""
    if not isinstance(plan, str):
        return tuple(plan)
    if plan.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            if isinstance(steps := check_plan(json.loads(plan)), list):
                return tuple(steps)
    return (plan,) if plan else ()


def task_key(task: str) -> int:
    return digest(task.casefold().split())


def content_key(task: str, plan: Plan) -> int:
    """Spacing makes no new case. Capitals do in a plan, which may hold code."""
    return digest(task_key(task), [step.split() for step in steps_of(plan)])


def note_version(text: str) -> int:
    """Enough of a hash to notice a change, and too little to confirm a guess at a deleted text."""
    return digest(text) & 0xFFFFFF


def spell_times(micros: Sequence[int]) -> list[str]:
    """In ISO 8601, so that later times sort later."""
    return [f"{time}+00:00" for time in np.datetime_as_string(np.array(micros, "datetime64[us]")).tolist()]


def worked(fields: CaseFields) -> bool:
    """The last try succeeded, or most did."""
    return fields.last_reward >= SUCCESS or fields.reward > SUCCESS


def pooled(earlier: CaseFields, later: CaseFields) -> CaseFields:
    """The earlier fields, counting both sets of tries."""
    count = earlier.outcomes + later.outcomes
    total = earlier.reward * earlier.outcomes + later.reward * later.outcomes
    last = max(later, earlier, key=lambda fields: fields.last_tried)
    reward = round(total / count, 12)
    return replace(earlier, reward=reward, outcomes=count, last_reward=last.last_reward, last_tried=last.last_tried)
