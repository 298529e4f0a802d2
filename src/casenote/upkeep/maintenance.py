"""Work on whole scopes and the whole store: list, count, erase, re-embed and back up."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from casenote.cases.editing import reindex_cases
from casenote.context import Context, Embedding
from casenote.embedding.loading import EmbedderChoice
from casenote.errors import InputError, StoreError
from casenote.limits import check_prefix
from casenote.records.access import Stats
from casenote.store import cases, embedder_stamp, notes, recalls, runs, scopes, upgrades
from casenote.store.database import WHOLE_STORE
from casenote.store.filters import Filters
from casenote.upkeep.reindexing import reindex_notes


def scope_names(context: Context, prefix: str = "") -> list[str]:
    with context.database.read(WHOLE_STORE) as transaction:
        return list(filter(context.reaches, scopes.names(transaction, check_prefix(prefix))))


def stats(context: Context) -> Stats:
    with context.read() as transaction:
        live = notes.count(transaction, Filters().selection(context.scope, retired=False))
        return Stats(live, cases.count(transaction), runs.count(transaction), recalls.count(transaction))


def delete_scope(context: Context) -> None:
    with context.database.write(context.scope) as transaction:  # not `context.write`, which would upgrade it first
        scopes.delete(transaction)


def reembed(context: Context, embedder: EmbedderChoice | None, progress: Callable[[int], object] | None) -> None:
    context.require_whole_store("re-embedding")
    database, current = context.database, context.embedding
    target = Embedding(database, current.embedder if embedder is None else embedder, context.settings)
    target.reembedding = True
    stamp = (current if embedder is None else target).stamp()
    with database.write(WHOLE_STORE) as transaction:
        # With the same embedder, old and new vectors agree, and the store stays usable meanwhile.
        if embedder_stamp.read(transaction) != stamp:
            embedder_stamp.replace(transaction, replace(stamp, complete=False))
    if embedder is not None:
        current.adopt(target)
    for scope in scope_names(context):
        scoped = replace(context, embedding=target, scope=scope, upgrade=None)
        for reindex in (reindex_notes, reindex_cases):
            for batch in reindex(scoped):
                if progress:
                    progress(len(batch))
        with scoped.write() as transaction:
            upgrades.clear(transaction)
    with database.write(WHOLE_STORE) as transaction:
        embedder_stamp.replace(transaction, stamp)


def backup(context: Context, path: str | os.PathLike[str]) -> None:
    context.require_whole_store("a backup")
    target = Path(path).expanduser()
    if target.exists():
        raise InputError(f"{target} already exists; name a new file")
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        partial.touch(0o600)
        context.database.backup(partial)
        partial.rename(target)
    except OSError as error:
        raise StoreError(f"cannot write the backup {target}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
