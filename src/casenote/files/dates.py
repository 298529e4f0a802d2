"""Read the times of a file's notes in one date order."""

from casenote.errors import InputError
from casenote.files.source import located
from casenote.records.rows import Row
from casenote.times import date_order_shown, parse_time


def settle_times(rows: list[Row], date_order: str | None) -> None:
    """Replace each time as written with a datetime. One 29/12/2023 settles 01/02/2024 for all of `rows`."""
    written: list[tuple[Row, str]] = [
        (row, field)
        for row in rows
        for field in ("time", "expires")
        if row.type == "note" and row.scope is None and field in row.fields
    ]
    date_order = date_order or _order_shown(written)
    for row, field in written:
        with located(row.origin):
            row.fields[field] = parse_time(row.fields[field], field, date_order=date_order)


def _order_shown(written: list[tuple[Row, str]]) -> str | None:
    first: dict[str, str] = {}
    for row, field in written:
        value = row.fields[field]
        if isinstance(value, str) and (order := date_order_shown(value)):
            first.setdefault(order, f"{row.origin}: {field} {value!r:.60}")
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
