"""Choose the database that a location names."""

from casenote.errors import InputError, missing_extra
from casenote.settings import Settings
from casenote.store.database import Database


def open_database(location: str, settings: Settings | None = None, *, format: int | None = None) -> Database:
    """The store is made in, or migrated to, the current format. Only a test of upgrades names an older one."""
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from casenote.store.postgres.database import PostgresDatabase
        except ImportError:
            raise missing_extra("a PostgreSQL store", "postgres") from None
        return PostgresDatabase(location, (settings or Settings.read()).pool_size, format)
    if "://" in location:
        scheme = location.split("://")[0]
        raise InputError(f"a store is a file, ':memory:' or a postgresql:// URL, not a {scheme}:// URL")
    from casenote.store.sqlite import SqliteDatabase

    return SqliteDatabase(location, format)
