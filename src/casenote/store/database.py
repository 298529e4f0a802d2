"""What the rest of casenote needs from a database.

SQL is written once, in the part of the language that SQLite and PostgreSQL share. `?` marks an
argument, and `IN ?` takes a list.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casenote.store.values import new_id

if TYPE_CHECKING:
    from casenote.store.index import Index
    from casenote.store.passages import Corpus

WHOLE_STORE = ""


class Transaction(ABC):
    """One transaction on one scope, or on `WHOLE_STORE`."""

    # Ends a SELECT that claims rows, so that it passes over those that another worker holds.
    skip_locked = ""
    # Tables that the database itself derives from `passages`.
    search_tables: tuple[str, ...] = ()
    # Whether writers keep `passage_packs`, from which processes load their own indexes.
    packs_passages = False

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.erased = False

    @abstractmethod
    def rows(self, sql: str, *arguments: object) -> list[Any]: ...

    @abstractmethod
    def run(self, sql: str, *arguments: object) -> int:
        """Run a statement and return how many rows it changed."""

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def value(self, sql: str, *arguments: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *arguments)
        return rows[0][0] if rows else None

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *arguments)]

    def insert(self, table: str, values: Mapping[str, object], *, if_new: bool = False) -> bool:
        """Insert one row into this scope. Table and column names must not come from users."""
        marks = ", ?" * len(values)
        sql = f"INSERT INTO {table} (scope, {', '.join(values)}) VALUES (?{marks})"
        return self.run(sql + " ON CONFLICT DO NOTHING" * if_new, self.scope, *values.values()) > 0

    def tick(self, count: int = 1) -> int:
        """Take `count` numbers from the scope's clock, and return the first."""
        last: int = self.value(
            "INSERT INTO scopes (scope, clock, epoch) VALUES (?, ?, ?) "
            "ON CONFLICT (scope) DO UPDATE SET clock = scopes.clock + excluded.clock RETURNING clock",
            self.scope,
            count,
            new_id(),
        )
        return last - count + 1

    def erase(self, *texts: str | None) -> None:
        """If any of these deleted texts is not empty, all that was deleted is cleared from the files after commit."""
        self.erased |= any(texts)


class Database(ABC):
    """Thread-safe. Writers to one scope take turns; a reader sees one committed state."""

    name: str

    @abstractmethod
    def read(self, scope: str) -> AbstractContextManager[Transaction]: ...

    @contextmanager
    def write(self, scope: str, *, wait: bool = True) -> Iterator[Transaction]:
        """Commit on leaving the block. With `wait` off, a busy store raises StoreError at once."""
        with self._write(scope, wait) as transaction:
            yield transaction
        if transaction.erased:
            self._purge()

    @abstractmethod
    def index(self, transaction: Transaction, corpus: "Corpus") -> AbstractContextManager["Index"]:
        """The search index of a read transaction's scope."""

    @abstractmethod
    def check(self) -> list[str]:
        """Faults that the database finds in its own files."""

    @abstractmethod
    def rebuild(self) -> None:
        """Make the database's own indexes again from its rows."""

    @abstractmethod
    def backup(self, target: Path) -> None:
        """Write one consistent state to a new file while writers go on."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _write(self, scope: str, wait: bool) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def _purge(self) -> None: ...
