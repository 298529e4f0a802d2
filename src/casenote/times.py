"""Times as callers and files spell them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from casenote.errors import InputError

_LONGEST = 100
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_YEAR_LAST = re.compile(r"(?<![\w:./+-])(\d{1,2}) ?([./-]) ?(\d{1,2}) ?\2 ?(\d{4}|\d{2})(?![\d:])")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[./年년-] ?(\d{1,2}) ?[./月월-] ?(\d{1,2})(?!\d)[日일.]?")
_SHORT_YEAR = re.compile(r"\b(\d{1,2})[ -]([A-Za-z]{3,9})[ -](\d{2})(?![\d:])")
_SETTLED_DATE = re.compile(r"^\d{4}-\d\d-\d\d |jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_NAMED_ZONE = re.compile(r"[ \[]([A-Z][a-z]+(?:/[A-Za-z_-]+)+)\]?$")
# Abbreviations with several common meanings, such as IST, are left out. CST is as RFC 2822 defines it.
_ZONE_HOURS = {
    "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


class _Unclear(ValueError):
    """A time that has several readings. The message finishes the sentence "time 'X' ..."."""


def now() -> datetime:
    return datetime.now(UTC)


def parse_time(value: object, field: str = "time", *, date_order: str | None = None, zone: tzinfo = UTC) -> datetime:
    """An aware datetime. A time without a zone is taken to be in `zone`.

    `date_order`, "dmy" or "mdy", says how to read 01/02/2024. Without it such a date is refused.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float | date):
        raise InputError(f"{field} must be a datetime or text, not {type(value).__name__}")
    try:
        if isinstance(value, datetime):
            moment = value
        elif isinstance(value, date):
            moment = datetime(value.year, value.month, value.day)
        else:
            moment = _from_text(str(value).strip(), date_order)
        if moment.utcoffset() is None:
            return moment.replace(tzinfo=zone)
        moment.astimezone(UTC)  # Overflows at the ends of the calendar: better here than in the store.
    except _Unclear as error:
        raise InputError(f"{field} {value!r:.60} {error}") from None
    except (ValueError, ArithmeticError):
        raise InputError(f"{field} {value!r:.60} is not a date; write it like 2026-05-03T14:30") from None
    return moment


def parse_zone(name: object) -> tzinfo:
    from zoneinfo import ZoneInfo

    with suppress(ValueError, KeyError, OSError):
        if isinstance(name, str) and len(name) <= 100:
            if re.fullmatch(r"[+-]\d\d:\d\d", name):
                return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta())
            return UTC if name.upper() == "UTC" else ZoneInfo(name)
    raise InputError(f"timezone must be a name such as Europe/Berlin or an offset such as +05:30, not {name!r:.60}")


def date_order_shown(text: str) -> str | None:
    """The order that a date proves ("dmy" for 29/12/2023), "either" for 01/02/2024, or else None."""
    match = _YEAR_LAST.search(text[:_LONGEST])
    if not match:
        return None
    first, second = int(match[1]), int(match[3])
    if first > 12 >= second:
        return "dmy"
    if second > 12 >= first:
        return "mdy"
    return "either" if first != second and 1 <= first <= 12 and second >= 1 and match[2] != "." else None


def _from_text(text: str, date_order: str | None) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    # Numbers go first, because fromisoformat would take a digit of 202605031430 for the "T".
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    # It would also take the sign of an offset for the "T", and 14.30 for 14:00:00.30.
    if not re.match(r"\d{4}-\d\d-\d\d([^T ]|.\d\d[.,])", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    if named := _NAMED_ZONE.search(text):
        moment = _from_text(text[: named.start()].strip(), date_order)
        return moment if moment.tzinfo else moment.replace(tzinfo=_named_zone(named[1]))
    return _from_words(_with_iso_date(text, date_order))


def _from_number(text: str) -> datetime:
    digits = len(text.partition(".")[0])
    if text.isdigit() and digits in (8, 12, 14) and (digits == 8 or text.startswith(("19", "20", "21"))):
        if not "1000" <= text[:4] <= "2999":
            raise ValueError(text)
        return datetime(int(text[:4]), *(int(text[at : at + 2]) for at in range(4, digits, 2)))  # type: ignore[arg-type]
    # Seconds, milliseconds, microseconds or nanoseconds since 1970; shorter numbers are rarely times.
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= float(text) / per_second < 10**10:
            return datetime.fromtimestamp(float(text) / per_second, UTC)
    if digits == 5:
        raise _Unclear("looks like a spreadsheet's day number; format the column as dates and save it again")
    raise ValueError(text)


def _with_iso_date(text: str, date_order: str | None) -> str:
    """Settle the order and century here, since dateutil would guess the one and take the other from today."""
    if match := _YEAR_FIRST.search(text):
        year, month, day = match.groups()
    elif match := _YEAR_LAST.search(text):
        shown = date_order_shown(text)
        if shown == "either" and not date_order:
            raise _Unclear("could be day/month or month/day; write the year first, like 2026-05-03")
        day, _, month, year = match.groups()
        if (date_order or shown) == "mdy":
            day, month = month, day
        if date_order and shown in ("dmy", "mdy") and shown != date_order:
            raise _Unclear(f"is not in the date order {date_order}")
    else:
        return _SHORT_YEAR.sub(lambda found: f"{found[1]} {found[2]} {_full_year(found[3])}", text)
    iso = date(_full_year(year), int(month), int(day)).isoformat()
    return f"{iso} {text[: match.start()]} {text[match.end() :].removeprefix('T')}"


def _full_year(year: str) -> int:
    return int(year) if len(year) == 4 else int(year) + (1900 if int(year) >= 69 else 2000)


def _from_words(text: str) -> datetime:
    from dateutil import parser

    text = re.sub(r"\([^()]*\)", " ", text)
    # dateutil reads GMT+2 the POSIX way, as two hours west; people mean east.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", " ", text)
    text = re.sub(r"(\d{1,2})[時时]\s?(\d{1,2})分(?:(\d{1,2})秒)?", _clock, text)
    text = re.sub(r"(?<= )(\d{1,2})\.(\d\d)(?:\.(\d\d))?(?![\d.])", _clock, text)
    if not _SETTLED_DATE.search(text):  # dateutil would make a date of any three numbers.
        raise ValueError(text)
    first, second = (
        parser.parse(text, default=default, tzinfos=_zone) for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second or f"{first.year:04}" not in text:
        raise _Unclear("needs a day, a month and a full year; write it like 2026-05-03")
    return first


def _clock(match: re.Match[str]) -> str:
    return f" {match[1]}:{match[2]:0>2}:{match[3] or 0:0>2}"


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None:
        if name is None:
            return None
        if name not in _ZONE_HOURS:
            raise _Unclear(f"has the unclear time zone {name}; give an offset, like +05:30")
        offset = _ZONE_HOURS[name] * 3600
    return timezone(timedelta(seconds=offset)) if offset else UTC


def _named_zone(name: str) -> tzinfo:
    from dateutil import tz

    if zone := tz.gettz(name):
        return zone
    raise _Unclear(f"has the unknown time zone {name}; give an offset, like +05:30")
