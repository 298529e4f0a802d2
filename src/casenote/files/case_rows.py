"""Cases, training examples and what was learned from them, to rows and back."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from casenote.cases.editing import Try, add_tries, restore_cases
from casenote.cases.fields import OWN_FIELDS, check_fields, check_task, content_key, task_key
from casenote.context import Context
from casenote.errors import InputError
from casenote.limits import check_count, check_json_object, check_name, check_optional, check_share
from casenote.notes.batching import batches
from casenote.store import recalls
from casenote.store.cases import CaseFields, StoredCase
from casenote.store.values import digest, from_micros, to_micros
from casenote.times import now, parse_time


@dataclass
class CaseLoad:
    """One file's cases for one scope. `restored` ones come from an export, and bring their counts."""

    tries: list[Try] = field(default_factory=list)
    restored: list[StoredCase] = field(default_factory=list)
    examples: dict[str, dict[str, Any]] = field(default_factory=dict)
    _seen: Counter[int] = field(default_factory=Counter)

    def add_case(self, row: Mapping[str, Any]) -> None:
        fields = _own_fields(row)
        if "last_tried" in row:
            self.restored.append(_restored(row, fields))
        else:
            self.tries.append(Try(CaseFields(**fields), self._row_id(fields)))

    def add_example(self, row: Mapping[str, Any]) -> None:
        fields = check_example(row)
        self.examples[self._row_id(fields)] = fields

    def _row_id(self, fields: Mapping[str, Any]) -> str:
        """The same on every import, and different for each repeat within the file."""
        content = digest({name: value for name, value in fields.items() if value is not None})
        self._seen[content] += 1
        return f"{content % 2**64:016x}-{self._seen[content]}"


def check_example(row: Mapping[str, Any]) -> dict[str, Any]:
    case = check_fields({name: row.get(name) for name in ("task", "plan", "reward")})
    return {"query": check_task(row.get("query")), **case, "outcome": check_share(row.get("outcome"), "outcome")}


def write_cases(context: Context, load: CaseLoad, progress: Callable[[int], object]) -> None:
    for tries in batches(load.tries, lambda one: len(one.fields.to_json())):
        add_tries(context, tries)
        progress(len(tries))
    for restored in batches(load.restored, lambda case: len(case.fields.to_json())):
        restore_cases(context, restored)
        progress(len(restored))
    if load.examples:
        with context.write() as transaction:
            for time, (example_id, fields) in enumerate(load.examples.items(), to_micros(now())):
                keys = {
                    "query_key": task_key(fields["query"]),
                    "task_key": task_key(fields["task"]),
                    "content_key": content_key(fields["task"], fields["plan"]),
                }
                recalls.add_example(transaction, {"id": example_id, "time": time, **keys, "fields": fields})


def case_row(case: StoredCase) -> dict[str, Any]:
    return {"id": case.id, **case.fields.plain(), "created": from_micros(case.created).isoformat()}


def _own_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    plan = row.get("plan")
    return check_fields({name: row.get(name) for name in OWN_FIELDS} | {"plan": [] if plan is None else plan})


def _restored(row: Mapping[str, Any], own: dict[str, Any]) -> StoredCase:
    versions = check_json_object(row.get("notes"), "notes")
    if not all(isinstance(version, int) for version in versions.values()):
        raise InputError("a case's notes must be as export writes them")
    fields = CaseFields(
        **own,
        notes=versions or None,
        outcomes=check_count(row.get("outcomes"), "outcomes", most=2**62),
        last_reward=check_share(row.get("last_reward"), "last_reward"),
        last_tried=_utc(row["last_tried"], "last_tried"),
        merged_into=check_optional(row.get("merged_into"), "merged_into"),
    )
    created = to_micros(parse_time(row.get("created") or fields.last_tried, "created"))
    return StoredCase(0, check_name(row.get("id"), "id"), created, fields)


def _utc(value: object, name: str) -> str:
    """Spelled so that later times sort later."""
    return from_micros(to_micros(parse_time(value, name))).isoformat(timespec="microseconds")
