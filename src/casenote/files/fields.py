"""A hand-written record, under whichever names it uses, as the checked fields of a note."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from functools import lru_cache
from typing import Any

from casenote import limits
from casenote.errors import InputError
from casenote.files.rows import NOTE_TYPES, Row
from casenote.files.source import located
from casenote.times import date_order_shown, parse_time

# Earlier names win; a name that loses goes to metadata.
TEXT_TIERS = (
    ("text",),
    ("content", "body", "message", "note", "memory", "utterance", "notetext", "messagetext", "pagecontent"),
    ("notes", "comment", "comments", "description", "summary", "fact", "entry", "msg"),
)
ALIASES = {
    "id": ("id", "noteid", "uuid", "uid"),
    "author": ("author", "speaker", "sender", "from", "user", "username", "who", "createdby", "authors"),
    "time": (
        "time",
        "timestamp",
        "datetime",
        "date",
        "createdat",
        "created",
        "createtime",
        "sentat",
        "ts",
        "when",
    ),
    "thread": (
        "thread",
        "threadid",
        "conversationid",
        "conversation",
        "sessionid",
        "session",
        "chatid",
        "channel",
    ),
    "keywords": ("keywords", "keyword"),
    "tags": ("tags", "tag", "labels"),
    "context": ("context",),
    "category": ("category",),
    "source": ("source",),
    "metadata": ("metadata", "meta"),
    "expires": ("expires", "expiresat", "expiry"),
    "links": ("links",),
}
KNOWN_NAMES = frozenset(name for names in (*TEXT_TIERS, *ALIASES.values()) for name in names)
LISTED_LINK = "listed in the imported file"

_CLOCK = re.compile(r"\d{1,2}([:.]\d\d){1,2}(\.\d+)?\s*+([ap]\.?m\.?)?\s*(z|utc|[+-][\d:]+)?", re.IGNORECASE)
_NO_DATE = {"n/a", "#n/a", "na", "nat", "nan", "null", "none", "-", "–", "—", "\\n"}


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """One name for Created At, created_at and createdAt."""
    return re.sub(r"[\W_]+", "", name).casefold()


def check_width(keys: Sized, origin: str) -> None:
    """Each name is compared with many, so this comes before any is looked at."""
    if len(keys) > limits.MAX_RECORD_KEYS:
        raise InputError(f"{origin}: a record has {len(keys):,} keys or cells; the limit is {limits.MAX_RECORD_KEYS:,}")


def is_blank(value: object) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def text_keys(names: Iterable[str], text_column: str | None) -> list[str]:
    """The names that are the best candidates to hold the text."""
    names = list(names)
    if text_column in names:
        return [text_column]
    for tier in [(plain_name(text_column),)] if text_column else TEXT_TIERS:
        if found := [name for name in names if plain_name(name) in tier]:
            return found
    return []


def text_key(names: Iterable[str], text_column: str | None) -> str:
    names = list(names)
    found = text_keys(names, text_column)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"the text could be in {_listed(found)}; choose one with --text-column")
    if text_column:
        raise InputError(f"there is no {text_column!r} (from --text-column) among {_listed(names)}")
    raise InputError(f"found no text among {_listed(names)}; call it 'text' or name it with --text-column")


def note_fields(text: object, record: Mapping[str, Any]) -> dict[str, Any]:
    """`record` holds all but the text. Times stay as written, until the file has shown its date order."""
    fields: dict[str, Any] = {"text": limits.check_text("" if text is None else as_text(text), "text")}
    rest = dict(record)
    _join_date_and_clock(rest)
    keys = {plain_name(key): key for key in reversed(rest) if not is_blank(rest[key])}
    for field, names in ALIASES.items():
        key = next((keys[name] for name in names if name in keys), None)
        if key is not None and (value := _convert(field, rest[key])) is not None:
            del rest[key]
            fields[field] = value
    extra = {k: v for k, v in rest.items() if not (is_blank(v) and plain_name(k) in KNOWN_NAMES)}
    stated = fields.get("metadata", {})
    if clash := [key for key in extra if key in stated and stated[key] != extra[key]]:
        raise InputError(f"{_listed(clash)} has one value in metadata and another beside it; rename one")
    fields["metadata"] = limits.check_json_object(stated | extra, "metadata")
    return {field: value for field, value in fields.items() if value not in ("", [], {})}


def as_text(value: object) -> object:
    """A number as its digits. Anything else is left for the checks to judge."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:20]) or "no fields"


def _join_date_and_clock(record: dict[str, Any]) -> None:
    keys = {plain_name(key): key for key in record}
    if "date" in keys and "time" in keys and not is_blank(day := record[keys["date"]]):
        clock = record[keys["time"]]
        if isinstance(clock, str) and _CLOCK.fullmatch(clock.strip()):
            record[keys["time"]] = f"{str(day).removesuffix(' 00:00:00')} {clock}"
            del record[keys["date"]]


def _convert(field: str, value: Any) -> Any:
    """The field's value, or None if this value has another shape and belongs in metadata."""
    if field in ("time", "expires"):
        return "" if isinstance(value, str) and value.strip().casefold() in _NO_DATE else value
    if field in ("tags", "keywords"):
        items = _split(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            return None
        texts = [str(as_text(item)).strip() for item in items if item is not None]
        return list(limits.check_names(texts, field))
    if field == "metadata":
        value = _embedded_json(value)
        return value if isinstance(value, dict) else None
    if field == "links":
        return _links(_embedded_json(value))
    if field == "author" and isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    if not isinstance(value := as_text(value), str):
        return None
    limit = limits.MAX_CONTEXT_CHARS if field == "context" else limits.MAX_NAME_CHARS
    return limits.check_text(value.strip(), field, limit)


def _embedded_json(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _split(cell: str) -> list[Any]:
    if isinstance(items := _embedded_json(cell), list):
        return items
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):  # A list as Python prints it.
        return [item.strip(" '\"") for item in cell[1:-1].split(",")]
    if re.fullmatch(r"#[^\s,;]+(\s+#[^\s,;]+)*", cell):
        return [word[1:] for word in cell.split()]
    return re.split(r"[,;|\n、，]", cell)


def _links(value: object) -> list[dict[str, str]] | None:
    if not isinstance(value, list) or not all(isinstance(link, dict) and "target" in link for link in value):
        return None
    return [
        {
            "target": limits.check_name(as_text(link["target"]), "a link's target"),
            "kind": limits.check_name(link.get("kind") or "mentions", "a link's kind"),
            "reason": limits.check_name(link.get("reason") or LISTED_LINK, "a link's reason"),
        }
        for link in value
    ]


def settle_times(rows: Sequence[Row], date_order: str | None, warn: Callable[[str], object] | None = None) -> None:
    """Replace each time as written with a datetime. One 29/12/2023 settles 01/02/2024 for all of `rows`.

    With `warn`, a time that cannot be read is left out.
    """
    written = _times(rows)
    try:
        date_order = date_order or _order_shown(_first_of_orders(written, {}))
    except InputError as error:
        if warn is None:
            raise
        warn(str(error))
    for row, field in written:
        try:
            with located(row.origin):
                row.fields[field] = parse_time(row.fields[field], field, date_order=date_order)
        except InputError as error:
            if warn is None:
                raise
            warn(f"{error}; it was kept without that date")
            del row.fields[field]


def with_times(rows: Iterable[Row], date_order: str | None) -> Iterator[Row]:
    """As `settle_times`, but holding rows back only while their dates could be read both ways."""
    first: dict[str, str] = {}
    waiting: list[Row] = []
    for row in rows:
        waiting.append(row)
        if date_order or _first_of_orders(_times([row]), first).keys() != {"either"}:
            settle_times(waiting, date_order or _order_shown(first))
            yield from waiting
            waiting = []
    settle_times(waiting, date_order)


def _times(rows: Sequence[Row]) -> list[tuple[Row, str]]:
    notes = (row for row in rows if row.type in NOTE_TYPES and row.scope is None)
    return [(row, field) for row in notes for field in ("time", "expires") if field in row.fields]


def _first_of_orders(written: list[tuple[Row, str]], first: dict[str, str]) -> dict[str, str]:
    """Adds to `first` where each order of day and month is first shown."""
    for row, field in written:
        value = row.fields[field]
        if isinstance(value, str) and (order := date_order_shown(value)):
            first.setdefault(order, f"{row.origin}: {field} {value!r:.60}")
    return first


def _order_shown(first: dict[str, str]) -> str | None:
    proven = [order for order in ("dmy", "mdy") if order in first]
    if len(proven) == 2:
        raise InputError(
            f"{first['dmy']} has the day first, but {first['mdy']} has the month first; "
            "write the dates in one order, or like 2026-05-03"
        )
    if not proven and "either" in first:
        raise InputError(
            f"{first['either']} is ambiguous: it could be day/month or month/day, and no other date "
            "settles it; pass --date-order dmy or --date-order mdy"
        )
    return proven[0] if proven else None
