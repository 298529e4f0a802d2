"""Check what a caller gives for a note, and put it in the form that is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from casenote.errors import InputError
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    check_json_object,
    check_name,
    check_names,
    check_optional,
    check_text,
)
from casenote.times import now, parse_time


def _time(value: object, field: str) -> str | None:
    return None if value is None else parse_time(value, field).isoformat()


def _names(value: object, field: str) -> list[str]:
    return list(check_names(value, field))


_CHECKS: dict[str, Callable[[object, str], Any]] = {
    "text": check_text,
    "author": check_optional,
    "time": _time,
    "thread": check_optional,
    "keywords": _names,
    "context": partial(check_optional, limit=MAX_CONTEXT_CHARS),
    "tags": _names,
    "category": check_optional,
    "source": partial(check_optional, limit=MAX_CONTEXT_CHARS),
    "metadata": check_json_object,
    "expires": _time,
}
OWN_FIELDS = tuple(_CHECKS)


@dataclass(frozen=True, slots=True)
class Draft:
    """A note to be added. `given` holds only what the caller gave; `time` is theirs, or now."""

    id: str | None
    given: dict[str, Any]
    time: str

    @property
    def fields(self) -> dict[str, Any]:
        return {**self.given, "time": self.time}


def check_fields(fields: Mapping[str, object]) -> dict[str, Any]:
    """Stored values, with None for each empty one."""
    for name in fields:
        if name not in _CHECKS:
            raise InputError(f"a note has no field {name!r}; its fields are {', '.join(_CHECKS)}")
    return {name: _CHECKS[name](value, name) or None for name, value in fields.items()}


def make_draft(item: object) -> Draft:
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, Mapping):
        raise InputError(f"a note must be text or a mapping of fields, not {type(item).__name__}")
    fields = dict(item)
    if "text" not in fields:
        raise InputError("a note needs text")
    note_id = fields.pop("id", None)
    given = {name: value for name, value in check_fields(fields).items() if value is not None}
    return Draft(None if note_id is None else check_name(note_id, "id"), given, given.get("time") or now().isoformat())
