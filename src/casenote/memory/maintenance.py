"""Memory's methods that look after the whole store."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from casenote.cases.editing import reindex_cases
from casenote.context import Embedding
from casenote.embedding.loading import EmbedderChoice
from casenote.errors import InputError, StoreError
from casenote.memory.base import MemoryBase
from casenote.store import embedder_stamp
from casenote.store.database import WHOLE_STORE
from casenote.upkeep.reindexing import reindex_notes


class MaintenanceMethods(MemoryBase):
    def reembed(
        self, embedder: EmbedderChoice | None = None, *, progress: Callable[[int], object] | None = None
    ) -> None:
        """Rebuild the index of every scope, with another embedder if one is given.

        `progress` is told how many more items are done. If this is interrupted, run it again.
        """
        database, current = self._context.database, self._context.embedding
        target = Embedding(database, current.embedder if embedder is None else embedder)
        target.reembedding = True
        stamp = (current if embedder is None else target).stamp()
        with database.write(WHOLE_STORE) as transaction:
            # With the same embedder, old and new vectors agree, and the store stays usable meanwhile.
            if embedder_stamp.read(transaction) != stamp:
                embedder_stamp.replace(transaction, replace(stamp, complete=False))
        if embedder is not None:
            current.adopt(target)
        for scope in self.scopes():
            context = replace(self._context, embedding=target, scope=scope)
            for reindex in (reindex_notes, reindex_cases):
                reindex(context, progress or (lambda done: None))
        with database.write(WHOLE_STORE) as transaction:
            embedder_stamp.replace(transaction, stamp)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy one consistent state of the whole store to a new file, while writers go on."""
        target = Path(path).expanduser()
        if target.exists():
            raise InputError(f"{target} already exists; name a new file")
        partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
        try:
            partial.touch(0o600)
            self._context.database.backup(partial)
            partial.rename(target)
        except OSError as error:
            raise StoreError(f"cannot write the backup {target}: {error.strerror}") from None
        finally:
            partial.unlink(missing_ok=True)
