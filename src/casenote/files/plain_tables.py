"""Tables that hold no index and no history, and so are exported and restored row for row."""

import base64
import binascii
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from casenote.errors import InputError
from casenote.store import tables
from casenote.store.database import Transaction
from casenote.store.migrations import scoped_tables

_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "TEXT": str, "BYTES": str, "INTEGER": int, "BIGINT": int, "DOUBLE": (int, float),
}  # fmt: skip


def tables_by_type() -> dict[str, str]:
    """A row's type is its table's name in the singular."""
    return {name.removesuffix("s"): name for name, table in tables.declared().items() if table.copied}


def export_rows(transaction: Transaction, row_type: str) -> Iterator[dict[str, Any]]:
    table = tables_by_type()[row_type]
    columns = scoped_tables()[table]
    sql = f"SELECT {', '.join(columns)} FROM {table} WHERE scope = ?"
    rows: Iterable[Any]
    if key := tables.declared()[table].large_by:
        keys = transaction.column(f"SELECT {key} FROM {table} WHERE scope = ? ORDER BY 1", transaction.scope)
        rows = (transaction.rows(f"{sql} AND {key} = ?", transaction.scope, one)[0] for one in keys)
    else:
        rows = transaction.rows(f"{sql} ORDER BY 1", transaction.scope)
    for row in rows:
        values = (base64.b64encode(value).decode() if isinstance(value, bytes) else value for value in row)
        yield dict(zip(columns, values, strict=True))


def check_row(row_type: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The row as its table takes it."""
    columns = scoped_tables()[tables_by_type()[row_type]]
    row = {**tables.declared()[tables_by_type()[row_type]].defaults, **fields}
    for name, value in fields.items():
        if name not in columns:
            raise InputError(f"a {row_type} has no field {name!r}")
        if value is not None and not isinstance(value, _JSON_TYPES[columns[name]]):
            raise InputError(f"the {name} of a {row_type} cannot be {value!r:.40}")
        if value is not None and columns[name] == "BYTES":
            try:
                row[name] = base64.b64decode(str(value), validate=True)
            except binascii.Error:
                raise InputError(f"the {name} of a {row_type} is not base64") from None
    if missing := [name for name in columns if name not in row]:
        raise InputError(f"a {row_type} needs {', '.join(missing)}")
    return row
