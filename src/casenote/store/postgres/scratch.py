"""A throwaway store on a server, for benchmarks and tests."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from casenote.store.postgres import setup
from casenote.store.postgres.connections import Connections
from casenote.store.postgres.database import PostgresTransaction
from casenote.store.values import new_id


@contextmanager
def scratch_schema(url: str) -> Iterator[str]:
    """Yields the URL of a new, empty schema, and drops the schema afterwards."""
    schema = f"casenote_scratch_{new_id()}"
    with closing(Connections(url)) as connections:
        with connections.transaction("BEGIN") as connection:
            # Added here, so that it does not land in the schema and go with it.
            setup.add_pgvector(PostgresTransaction(connection, ""), connections.name)
            connection.execute(f"CREATE SCHEMA {schema}".encode())
            connection.commit()
        try:
            yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        finally:
            with connections.transaction("BEGIN") as connection:
                connection.execute(f"DROP SCHEMA {schema} CASCADE".encode())
                connection.commit()
