"""Memento's three file shapes, to rows and back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import as_text, plain_name
from casenote.files.rows import Row
from casenote.limits import check_share, check_text

_LABELS = {"positive": 1.0, "true": 1.0, "negative": 0.0, "false": 0.0}


def row_from(record: Mapping[str, Any], origin: str) -> Row | None:
    """A "case" or "example" row, or None if the record has none of Memento's shapes."""
    named = {plain_name(key): value for key, value in record.items()}
    if named.keys() >= {"case", "plan", "caselabel"}:
        task, reward = named["case"], read_reward(named["caselabel"], "case_label")
    elif named.keys() >= {"question", "plan", "reward"}:
        task, reward = named["question"], read_reward(named["reward"], "reward")
    else:
        return None
    case = {"task": check_text(as_text(task), "the task"), "plan": named["plan"], "reward": reward}
    if not named.keys() >= {"query", "truthlabel"}:
        return Row("case", case, origin)
    query = check_text(as_text(named["query"]), "query")
    outcome = int(_succeeded(read_reward(named["truthlabel"], "truth_label")))
    return Row("example", {"query": query, **case, "outcome": outcome}, origin)


def read_reward(value: object, field: str) -> float:
    if isinstance(value, str):
        word = value.strip().lower()
        with suppress(ValueError):
            value = _LABELS[word] if word in _LABELS else float(word.replace(",", "."))
    try:
        return check_share(value, field)
    except InputError:
        raise InputError(
            f"{field} must be positive, negative, true, false or a number from 0 to 1, not {value!r:.40}"
        ) from None


def to_memory(case: Mapping[str, Any]) -> dict[str, Any]:
    """A line of memory.jsonl."""
    return {"case": case["task"], "plan": _plan_text(case["plan"]), "case_label": _label(case["reward"])}


def to_dummy_memo(case: Mapping[str, Any]) -> dict[str, Any]:
    """A line of dummy_memo.jsonl."""
    reward = int(_succeeded(case["reward"]))
    return {"question": case["task"], "plan": _plan_text(case["plan"]), "reward": reward}


def to_training_data(example: Mapping[str, Any]) -> dict[str, Any]:
    """A line of training_data.jsonl."""
    return {
        "query": example["query"],
        "case": example["task"],
        "case_label": _label(example["reward"]),
        "plan": _plan_text(example["plan"]),
        "truth_label": _succeeded(example["outcome"]),
    }


def _succeeded(reward: float) -> bool:
    return reward >= 0.5


def _label(reward: float) -> str:
    return "positive" if _succeeded(reward) else "negative"


def _plan_text(plan: Any) -> str:
    """Text stays as it is. A list of steps takes the JSON form that Memento's planner writes."""
    if isinstance(plan, str):
        return plan
    steps = [{"id": number, "description": step} for number, step in enumerate(plan or (), 1)]
    return json.dumps({"plan": steps}, ensure_ascii=False)
