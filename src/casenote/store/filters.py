"""Turn a caller's filters into a query for the notes that pass them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from casenote.errors import InputError
from casenote.limits import check_name, check_names
from casenote.records.notes import SUPERSEDES, check_role
from casenote.settings import Settings
from casenote.store import labels
from casenote.store.selection import Combination, Condition, Lookup, Selection
from casenote.store.values import to_micros
from casenote.store.where import Where
from casenote.times import now, parse_time, parse_zone

Time = datetime | date | str

_FOREVER = 2**62
# The kind is spelled out so that its partial index can be used, and CROSS JOIN makes SQLite start from there.
_SUPERSEDED_BY = (
    "SELECT older.seq FROM links CROSS JOIN notes AS older CROSS JOIN notes AS newer "
    f"WHERE links.scope = ? AND links.kind = '{SUPERSEDES}' AND older.scope = links.scope AND older.id = links.target "
    "AND newer.scope = links.scope AND newer.id = links.source AND newer.time <= ?"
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
    timezone: str | None = None

    @classmethod
    def named(cls, filters: Mapping[str, Any]) -> "Filters":
        known = [field.name for field in fields(cls)]
        for name in filters:
            if name not in known:
                raise InputError(f"there is no filter {name!r}; the filters are {', '.join(known)}")
        return cls(**filters)

    def zone(self, settings: Settings | None) -> tzinfo:
        """Where days begin, and what a time without a zone means."""
        if self.timezone is not None:
            return parse_zone(self.timezone)
        return settings.timezone if settings else UTC

    def moment(self, settings: Settings | None) -> int | None:
        """The last microsecond of `as_of`."""
        return None if self.as_of is None else _last_moment(self.as_of, "as_of", self.zone(settings))

    def restriction(self, scope: str, settings: Settings | None = None) -> Selection:
        """The notes that may be served: those that pass, and had not expired by `as_of` or now."""
        moment = to_micros(now()) if self.as_of is None else _last_moment(self.as_of, "as_of", self.zone(settings))
        selection = self.selection(scope, settings)
        return replace(selection, excluded=(*selection.excluded, labels.expired_by(scope, moment)))

    def selection(self, scope: str, settings: Settings | None = None, *, retired: bool = False) -> Selection:
        wanted = [("tags", tag) for tag in check_names(self.tags, "tags")]
        for name, value in (("author", self.author), ("thread", self.thread), ("role", check_role(self.role))):
            if value is not None:
                wanted.append((name, check_name(value, name)))
        conditions: list[Condition] = [labels.having(scope, [labels.field_label(*pair)]) for pair in wanted]
        where, zone = Where(scope, self.where), self.zone(settings)
        conditions += where.conditions
        first = -_FOREVER if self.since is None else to_micros(parse_time(self.since, "since", zone=zone))
        last = _FOREVER if self.until is None else _last_moment(self.until, "until", zone)
        excluded: tuple[Lookup, ...] = ()
        if self.as_of is not None:
            moment = _last_moment(self.as_of, "as_of", zone)
            last, excluded = min(last, moment), (Lookup(_SUPERSEDED_BY, (scope, moment)),)
        return Selection(
            scope,
            Combination("AND", tuple(conditions)) if conditions else None,
            None if (first, last) == (-_FOREVER, _FOREVER) else (first, last),
            excluded,
            retired,
            tuple(where.assumptions),
        )


def _last_moment(value: Time, field: str, zone: tzinfo) -> int:
    """A date without a time of day stands for the whole day, which a change of clocks makes longer or shorter."""
    moment = parse_time(value, field, zone=zone)
    if isinstance(value, datetime) or re.search(r":|\d{9}|\d ?[ap]m|T\d", " ".join(str(value).split()), re.IGNORECASE):
        return to_micros(moment)
    return _FOREVER if moment.date() == date.max else to_micros(moment + timedelta(days=1)) - 1
