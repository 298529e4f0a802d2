"""Reach behind the public interface, to damage a store or to read its bytes."""

from contextlib import closing
from pathlib import Path

from casenote.store.database import WHOLE_STORE
from casenote.store.migrations import scoped_tables
from casenote.store.opening import open_database


def tamper(location, *statements):
    with closing(open_database(location)) as database, database.write(WHOLE_STORE) as transaction:
        for statement in statements:
            transaction.run(statement)


def everything_stored(location):
    """The bytes of a SQLite store's files. A PostgreSQL server's are out of reach, so there it is every row."""
    if "://" not in location:
        path = Path(location)
        return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    with closing(open_database(location)) as database, database.read(WHOLE_STORE) as transaction:
        tables = (*scoped_tables(), *transaction.search_tables)
        return repr([transaction.rows(f"SELECT * FROM {table}") for table in tables]).encode()
