"""Dates that a query mentions."""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from casenote.search.english import MONTHS
from casenote.search.terms import term_of

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_FULL_MONTH = "|".join(MONTHS)
_MONTH = rf"(?P<month>{_FULL_MONTH}|sept|{'|'.join(_MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
# Tried in order; each takes its words out of the query before the next one looks.
_SPELLINGS = (
    rf"\b{_YEAR}[-/.](?P<month>\d\d?)(?:[-/.]{_DAY}|\b)",
    r"(?P<year>(?:19|20)\d\d)年(?:(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?)?",
    r"\b(?P<day>\d\d?)(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator)(?P<year>(?:19|20)?\d\d)\b",
    rf"\b{_DAY}\.? ?(?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} ?(?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? ?(?:of )?{_YEAR}",
    rf"\b(?:in|of|during|since|early|late|mid|last|this|by|before|after|until)[ -](?P<month>{_FULL_MONTH})\b",
    rf"\b{_YEAR}",
)
_MIGHT_HOLD_DATE = re.compile(rf"\d|{_FULL_MONTH}")
_RELATIVE = re.compile(r"\b(?:today|yesterday|(?:this|last) (?:week|month|year))\b")
_MAX_PERIODS = 8


@dataclass(frozen=True, slots=True)
class Period:
    """A day, a month or a year. Without a year it recurs."""

    year: int | None
    month: int | None = None
    day: int | None = None

    def bounds(self, year: int) -> tuple[date, date]:
        """The first and last day, in `year` unless the period has its own."""
        year = self.year or year
        if self.month is None:
            return date(year, 1, 1), date(year, 12, 31)
        last = calendar.monthrange(year, self.month)[1]
        return date(year, self.month, min(self.day or 1, last)), date(year, self.month, min(self.day or last, last))

    def terms(self) -> list[int]:
        """Index terms that bring notes from this period into the candidates."""
        parts = ((self.year, f"#{self.year}"), (self.month, f"#{self.month}"), (self.day, f"#{self.month}-{self.day}"))
        return [term_of(token) for known, token in parts if known]


def calendar_terms(time: datetime) -> list[int]:
    return Period(time.year, time.month, time.day).terms()


def find_periods(query: str, today: date) -> list[Period]:
    """`query` is folded."""
    periods = [period for phrase in _RELATIVE.findall(query) for period in _relative(phrase, today)]
    if _MIGHT_HOLD_DATE.search(query):
        for spelling in _SPELLINGS:
            for match in re.finditer(spelling, query):
                periods += _readings(match.groupdict())
            query = re.sub(spelling, " ", query)
    return periods[:_MAX_PERIODS]


def _readings(parts: dict[str, str | None]) -> list[Period]:
    year, month, day = (_number(parts.get(name)) for name in ("year", "month", "day"))
    if year is not None and year < 100:
        year += 2000
    # 03/04/2024 is read both ways: a hint to the ranker can afford to be ambiguous.
    orders = [(month, day), (day, month)] if parts.get("separator") in ("/", "-") else [(month, day)]
    periods = []
    for month, day in dict.fromkeys(orders):
        with suppress(ValueError):
            date(year or 2000, 1 if month is None else month, 1 if day is None else day)
            periods.append(Period(year, month, day))
    return periods


def _number(part: str | None) -> int | None:
    return None if part is None else int(part) if part.isdecimal() else _MONTH_NUMBERS[part[:3]]


def _relative(phrase: str, today: date) -> list[Period]:
    last = phrase.startswith(("last", "yesterday"))
    if phrase.endswith("year"):
        return [Period(today.year - last)]
    if phrase.endswith("month"):
        day = today.replace(day=1) - timedelta(days=last)
        return [Period(day.year, day.month)]
    if phrase.endswith("week"):
        days = [today + timedelta(days=step - today.weekday() - 7 * last) for step in range(7)]
    else:
        days = [today - timedelta(days=last)]
    return [Period(day.year, day.month, day.day) for day in days]
