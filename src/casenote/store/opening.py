"""Choose the database that a location names."""

from casenote.errors import InputError
from casenote.store.database import Database


def open_database(location: str) -> Database:
    if "://" in location:
        scheme = location.split("://")[0]
        raise InputError(f"a store is a file, ':memory:' or a postgresql:// URL, not a {scheme}:// URL")
    from casenote.store.sqlite import SqliteDatabase

    return SqliteDatabase(location)
