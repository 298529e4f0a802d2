"""Times as callers and files spell them."""

from datetime import UTC, date, datetime

from casenote.errors import InputError


def now() -> datetime:
    return datetime.now(UTC)


def parse_time(value: object, field: str = "time") -> datetime:
    """An aware datetime. A time without a zone is taken as UTC."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise InputError(f"{field} {value!r:.60} is not a date; write it like 2026-05-03T14:30") from None
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    raise InputError(f"{field} must be a datetime or text, not {type(value).__name__}")
