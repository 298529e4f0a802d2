"""A database as a caller with fewer rights sees it."""

from typing import Any, NoReturn

from casenote.errors import ReadOnlyError
from casenote.store.database import Database


class ReadOnly:
    """Also stops the writes that reading sets off, such as retrieval counts and the blocking of a memory."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    def write(self, *_arguments: object, **_options: object) -> NoReturn:
        raise ReadOnlyError
