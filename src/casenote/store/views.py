"""A database as one caller sees it: read-only, kept to some scopes, or taking one write only once."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any, NoReturn

from casenote.errors import AccessError, ConflictError, ReadOnlyError
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.values import to_micros
from casenote.times import now

_KEYS_KEPT = timedelta(days=1)


class _View:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)


class ReadOnly(_View):
    """Also stops the writes that reading sets off, such as retrieval counts and the blocking of a memory."""

    def write(self, *_arguments: object, **_options: object) -> NoReturn:
        raise ReadOnlyError


class Confined(_View):
    """The last defence: callers are also refused before they start, by `Context.scoped`."""

    def __init__(self, database: Database, allowed: Callable[[str], bool]) -> None:
        super().__init__(database)
        self._allowed = allowed

    def read(self, scope: str) -> AbstractContextManager[Transaction]:
        return self._database.read(self._checked(scope))

    def write(self, scope: str, **options: Any) -> AbstractContextManager[Transaction]:
        return self._database.write(self._checked(scope), **options)

    def _checked(self, scope: str) -> str:
        if scope != WHOLE_STORE and not self._allowed(scope):
            raise outside(scope)
        return scope


class Once(_View):
    """The key commits with the first write, so that no crash can part them."""

    def __init__(self, database: Database, key: str) -> None:
        super().__init__(database)
        self._key = key
        self._stored = False

    @contextmanager
    def write(self, scope: str, **options: Any) -> Iterator[Transaction]:
        with self._database.write(scope, **options) as transaction:
            if not self._stored:
                moment = now()
                sql = "DELETE FROM requests WHERE scope = ? AND created < ?"
                transaction.run(sql, scope, to_micros(moment - _KEYS_KEPT))
                if not transaction.insert("requests", {"id": self._key, "created": to_micros(moment)}, if_new=True):
                    raise ConflictError("an earlier try already stored this write, so it was not made again")
            yield transaction
        self._stored = True


def outside(scope: str) -> AccessError:
    return AccessError(f"scope: the token does not cover {scope!r:.80}, so nothing was done")
