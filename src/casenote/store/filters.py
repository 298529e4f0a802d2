"""Turn a caller's filters into a query for the notes that pass them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, timedelta
from typing import Any

from casenote.errors import InputError
from casenote.limits import check_json_object, check_name, check_names
from casenote.records.notes import SUPERSEDES, check_role
from casenote.store.index import Selection
from casenote.store.labels import field_label, metadata_label
from casenote.store.values import to_micros
from casenote.times import parse_time

Time = datetime | date | str

_DAY = timedelta(days=1) // timedelta(microseconds=1)
_SINCE, _UNTIL = "time >= ?", "time <= ?"
_LABELLED = "seq IN (SELECT seq FROM labels WHERE scope = ? AND label IN ?)"
# The kind is spelled out so that its partial index can be used, and CROSS JOIN makes SQLite start from there.
_NOT_YET_SUPERSEDED = (
    "seq NOT IN (SELECT older.seq FROM links CROSS JOIN notes AS older CROSS JOIN notes AS newer "
    f"WHERE links.scope = ? AND links.kind = '{SUPERSEDES}' AND older.scope = links.scope AND older.id = links.target "
    "AND newer.scope = links.scope AND newer.id = links.source AND newer.time <= ?)"
)


@dataclass(frozen=True, slots=True)
class Filters:
    tags: str | Iterable[str] | None = None
    author: str | None = None
    thread: str | None = None
    since: Time | None = None
    until: Time | None = None
    where: Mapping[str, Any] | None = None
    as_of: Time | None = None
    role: str | None = None

    @classmethod
    def named(cls, filters: Mapping[str, Any]) -> "Filters":
        known = [field.name for field in fields(cls)]
        for name in filters:
            if name not in known:
                raise InputError(f"there is no filter {name!r}; the filters are {', '.join(known)}")
        return cls(**filters)

    def restriction(self, scope: str) -> Selection | None:
        """None when every note passes."""
        conditions = self._conditions(scope)
        if not conditions:
            return None
        bounds = {condition[0]: condition[1] for condition in conditions}
        period = (bounds.pop(_SINCE, -(2**62)), bounds.pop(_UNTIL, 2**62))
        return replace(_selection(scope, [("retired = ?", 0), *conditions]), period=None if bounds else period)

    def selection(self, scope: str, *, retired: bool = False) -> Selection:
        return _selection(scope, [("retired = ?", int(retired)), *self._conditions(scope)])

    def _conditions(self, scope: str) -> list[tuple[Any, ...]]:
        wanted = [[field_label("tags", tag)] for tag in check_names(self.tags, "tags")]
        for name, value in (("author", self.author), ("thread", self.thread), ("role", check_role(self.role))):
            if value is not None:
                wanted.append([field_label(name, check_name(value, name))])
        for key, value in check_json_object(self.where, "where").items():
            wanted.append([metadata_label(key, value), field_label(key, value)])
        conditions: list[tuple[Any, ...]] = [(_LABELLED, scope, labels) for labels in wanted]
        if self.since is not None:
            conditions.append((_SINCE, to_micros(parse_time(self.since, "since"))))
        if self.until is not None:
            conditions.append((_UNTIL, _last_moment(self.until, "until")))
        if self.as_of is not None:
            moment = _last_moment(self.as_of, "as_of")
            conditions += [(_UNTIL, moment), (_NOT_YET_SUPERSEDED, scope, moment)]
        return conditions


def _selection(scope: str, conditions: list[tuple[Any, ...]]) -> Selection:
    sql = " AND ".join(["SELECT seq FROM notes WHERE scope = ?", *(condition[0] for condition in conditions)])
    return Selection(sql, (scope, *(argument for condition in conditions for argument in condition[1:])))


def _last_moment(value: Time, field: str) -> int:
    """A date without a time of day stands for the whole day."""
    moment = parse_time(value, field)
    timed = isinstance(value, datetime) or re.search(r":|\d{9}|\d\s*[ap]m|T\d", str(value), re.IGNORECASE)
    return to_micros(moment) + (0 if timed else _DAY - 1)
