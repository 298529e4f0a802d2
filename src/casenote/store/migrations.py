"""Numbered, append-only migrations. A store's format is the number of the last one applied."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from casenote.errors import StoreError
from casenote.store.database import Transaction

_FILES = {int(path.name[:4]): path for path in sorted((Path(__file__).parent / "schema").glob("*.sql"))}
FORMAT = max(_FILES)


def read_format(transaction: Transaction) -> int:
    return int(transaction.value("SELECT value FROM settings WHERE name = 'format'") or 0)


def refuse_newer(found: int, name: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{name} has format {found}, which is newer than this casenote reads ({FORMAT}); upgrade casenote"
        )


def migrate(transaction: Transaction, found: int, translate: Callable[[str], str]) -> None:
    """Apply every later migration. `translate` turns a statement into the database's own dialect."""
    for number in _FILES:
        if number > found:
            for statement in _statements(number):
                transaction.run(translate(statement))
    transaction.run("DELETE FROM settings WHERE name = 'format'")
    transaction.run("INSERT INTO settings VALUES ('format', ?)", str(FORMAT))


@cache
def scoped_tables() -> dict[str, dict[str, str]]:
    """Every table that has a scope, with the types of its other columns."""
    tables = {}
    for number in _FILES:
        for statement in _statements(number):
            if created := re.match(r"CREATE TABLE (\w+)", statement):
                columns = dict(re.findall(r"^ +([a-z_]+) ([A-Z]+)", statement, re.MULTILINE))
                if columns.pop("scope", None):
                    tables[created[1]] = columns
    return tables


def _statements(number: int) -> list[str]:
    script = re.sub(r"--.*", "", _FILES[number].read_text(encoding="utf-8"))
    return [statement.strip() for statement in script.split(";") if statement.strip()]
