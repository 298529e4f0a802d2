"""The days that a query speaks of, as dates or counted back from today."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from casenote.search.english import MONTHS, NUMBERS, WEEKDAYS
from casenote.search.terms import term_of

_MAX_PERIODS = 8
_MAX_DAY_TERMS = 16

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_FULL_MONTH = "|".join(MONTHS)
_MONTH = rf"(?P<month>{_FULL_MONTH}|sept|{'|'.join(_MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
# Tried in order; each takes its words out of the query before the next one looks.
_SPELLINGS = (
    rf"\b{_YEAR}[-/.](?P<month>\d\d?)(?:[-/.]{_DAY}|\b)",
    r"(?P<year>(?:19|20)\d\d)年(?:(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?)?",
    r"(?<![\w.])(?P<day>\d\d?)(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator)(?P<year>(?:19|20)?\d\d)\b(?!\.\d)",
    rf"\b{_DAY}\.? ?(?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} ?(?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? ?(?:of )?{_YEAR}",
    rf"\b(?:in|of|during|since|early|late|mid|last|this|by|before|after|until)[ -](?P<month>{_FULL_MONTH})\b",
    rf"(?<![\w-]){_YEAR}",
)
_MIGHT_HOLD_DATE = re.compile(rf"\d|{_FULL_MONTH}")


# The least and the most that each wording means.
_COUNTS = {word: (number, number) for number, word in enumerate(NUMBERS, 1)} | {
    "a": (1, 1), "couple of": (2, 3), "couple": (2, 3), "few": (2, 5), "several": (3, 7),
}  # fmt: skip
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "fortnight": 14, "month": 30.4, "year": 365.25}
_UNIT = rf"(?P<unit>{'|'.join(_UNIT_DAYS)})s?"
_DAYS_BACK = {
    "day before yesterday": 2, "vorgestern": 2, "avant-hier": 2, "anteayer": 2, "前天": 2, "一昨日": 2,
    "yesterday": 1, "last night": 1, "gestern": 1, "ayer": 1, "ontem": 1, "ieri": 1, "昨天": 1, "昨日": 1,
    "today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0,
    "heute": 0, "aujourd'hui": 0, "hoy": 0, "hoje": 0, "oggi": 0, "今天": 0, "今日": 0,
}  # fmt: skip
_MIGHT_COUNT_BACK = re.compile("|".join(["ago|back|day|last|past|previous|this|week", *_DAYS_BACK]))


@dataclass(frozen=True, slots=True)
class Period:
    """A run of days. One that `recurs` was given no year; one that is `relative` was counted from today."""

    first: date
    last: date
    recurs: bool = False
    relative: bool = False

    def bounds(self, zone: tzinfo) -> tuple[float, float]:
        """When it starts and ends, in seconds since 1970."""
        start, end = (datetime.combine(day, time(), zone) for day in (self.first, self.last + timedelta(1)))
        return start.timestamp(), end.timestamp()

    def terms(self, zone: tzinfo) -> list[int]:
        """Index terms that bring notes from this period into the candidates. They name days in UTC."""
        start, end = self.bounds(zone)
        first, last = (datetime.fromtimestamp(moment, UTC) for moment in (start, end - 1))
        count = (last.date() - first.date()).days + 1
        tokens = [] if self.recurs else [f"#{day.year}" for day in (self.first, self.last)]
        if count < 365:
            tokens += [f"#{(self.first + timedelta(step)).month}" for step in range(0, count - 1, 28)]
            tokens.append(f"#{self.last.month}")
        if count <= _MAX_DAY_TERMS:
            tokens += [f"#{day.month}-{day.day}" for step in range(count) for day in [first + timedelta(step)]]
        return [term_of(token) for token in dict.fromkeys(tokens)]


def calendar_terms(moment: datetime) -> list[int]:
    return [term_of(token) for token in (f"#{moment.year}", f"#{moment.month}", f"#{moment.month}-{moment.day}")]


def find_periods(query: str, zone: tzinfo) -> tuple[list[Period], list[str]]:
    """The periods in a folded query, and the words that count back from today."""
    periods: list[Period] = []
    wording: list[str] = []
    if _MIGHT_COUNT_BACK.search(query):
        now = datetime.now(zone)
        for pattern, read in _RELATIVE:
            for match in pattern.finditer(query):
                with suppress(OverflowError, ValueError):
                    periods.append(Period(*read(match, now), relative=True))
                    wording += match[0].split()
            query = pattern.sub(" ", query)
    if _MIGHT_HOLD_DATE.search(query):
        for spelling in _SPELLINGS:
            if matches := list(re.finditer(spelling, query)):
                periods += [period for match in matches[:_MAX_PERIODS] for period in _dated(match.groupdict())]
                query = re.sub(spelling, " ", query)
    return [period for period in periods if period.first.year > 1970][:_MAX_PERIODS], wording


def _dated(parts: dict[str, str | None]) -> list[Period]:
    year, month, day = (_number(parts.get(name)) for name in ("year", "month", "day"))
    # 03/04/2024 is read both ways: a hint to the ranker can afford to be ambiguous.
    orders = [(month, day), (day, month)] if parts.get("separator") in ("/", "-") else [(month, day)]
    full_year = 2000 if year is None else year + 2000 * (year < 100)
    periods = []
    for month, day in dict.fromkeys(orders):
        with suppress(ValueError):
            days = _whole(full_year, month) if month is None or day is None else (date(full_year, month, day),) * 2
            periods.append(Period(*days, recurs=year is None))
    return periods


def _number(part: str | None) -> int | None:
    return None if part is None else int(part) if part.isdecimal() else _MONTH_NUMBERS[part[:3]]


def _whole(year: int, month: int | None) -> tuple[date, date]:
    if month is None:
        return date(year, 1, 1), date(year, 12, 31)
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _days_back(now: datetime, most: float, least: float) -> tuple[date, date]:
    return (now - timedelta(most)).date(), (now - timedelta(least)).date()


def _count(match: re.Match[str]) -> tuple[int, int]:
    count = match["count"] or "a"
    return _COUNTS.get(count) or (int(count), int(count))


def _named_day(match: re.Match[str], now: datetime) -> tuple[date, date]:
    return _days_back(now, _DAYS_BACK[match[0]], _DAYS_BACK[match[0]])


def _ago(match: re.Match[str], now: datetime) -> tuple[date, date]:
    """Nobody means "two weeks ago" to the day."""
    (least, most), days = _count(match), _UNIT_DAYS[match["unit"]]
    slack = days // 2
    return _days_back(now, round(most * days, days < 1) + slack, round(least * days, days < 1) - slack)


def _lately(match: re.Match[str], now: datetime) -> tuple[date, date]:
    return _days_back(now, _count(match)[1] * _UNIT_DAYS[match["unit"]], 0)


def _weekday(match: re.Match[str], now: datetime) -> tuple[date, date]:
    weekday = WEEKDAYS.index(match["weekday"])
    if "last week" in match[0]:
        back = now.weekday() + 7 - weekday
    else:
        back = (now.weekday() - weekday) % 7 or 7 * (match["which"] != "this")
    return _days_back(now, back, back)


def _weekend(match: re.Match[str], now: datetime) -> tuple[date, date]:
    saturday = (now.weekday() + 2) % 7
    saturday += 7 * (saturday < 2 and match[0].startswith("last"))
    return _days_back(now, saturday, saturday - 1)


def _calendar_unit(match: re.Match[str], now: datetime) -> tuple[date, date]:
    back = int(match["which"] != "this")
    if match["unit"] == "week":
        monday = now.weekday() + 7 * back
        return _days_back(now, monday, monday - 6)
    if match["unit"] == "month":
        day = now.replace(day=1) - timedelta(back)
        return _whole(day.year, day.month)
    return _whole(now.year - back, None)


_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_RELATIVE: list[tuple[re.Pattern[str], Callable[[re.Match[str], datetime], tuple[date, date]]]] = [
    (re.compile(f"(?<![a-z0-9])(?:{pattern})(?![a-z])"), read)
    for pattern, read in (
        ("|".join(_DAYS_BACK), _named_day),
        (f"{_COUNT} {_UNIT} (?:ago|back)", _ago),
        (f"(?:last|past) {_COUNT} {_UNIT}", _lately),
        (f"(?:(?:in|over|during|within) the last|past)(?P<count>) {_UNIT}", _lately),
        (f"(?P<which>last week(?: on)?|last|this|past|on|from) {_WEEKDAY}(?: (?:of )?last week)?", _weekday),
        ("(?:last|past|this|(?:at|over) the) weekend", _weekend),
        ("(?P<which>this|last|previous) (?P<unit>week|month|year)", _calendar_unit),
    )
]
