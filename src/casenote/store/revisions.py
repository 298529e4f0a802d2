"""The history of notes and cases."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from casenote.records.notes import Link
from casenote.records.revisions import Revision
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.values import new_id, to_json
from casenote.times import now

_BODY = ("action", "time", "changes", "actor", "reason", "cause", "sources", "undone")


@dataclass(frozen=True, slots=True)
class Origin:
    """Who made a change and why. `sources` are other notes that it drew on, besides its `cause`.

    Revisions that share a `batch` are undone together.
    """

    action: str = "update"
    actor: str = "user"
    reason: str | None = None
    cause: str | None = None
    sources: tuple[str, ...] = ()
    batch: str | None = None


@dataclass(slots=True)
class StoredRevision:
    id: str
    corpus: Corpus
    item_id: str
    batch: str
    action: str
    time: str
    changes: dict[str, list[Any]]
    actor: str
    reason: str | None = None
    cause: str | None = None
    sources: list[str] = field(default_factory=list)
    undone: bool = False

    def record(self) -> Revision:
        changes = {name: (before, after) for name, (before, after) in self.changes.items()}
        time = datetime.fromisoformat(self.time)
        return Revision(
            self.id,
            self.item_id,
            self.action,
            time,
            changes,
            self.actor,
            self.reason,
            self.cause,
            self.undone,
        )


def add(
    transaction: Transaction, corpus: Corpus, item_id: str, changes: dict[str, list[Any]], origin: Origin
) -> StoredRevision:
    """`changes` maps each field to [before, after], as JSON values."""
    revision_id = new_id()
    sources = [source for source in dict.fromkeys((origin.cause, *origin.sources)) if source]
    revision = StoredRevision(
        revision_id,
        corpus,
        item_id,
        origin.batch or revision_id,
        origin.action,
        now().isoformat(),
        changes,
        origin.actor,
        origin.reason,
        origin.cause,
        sources,
    )
    insert(transaction, revision)
    return revision


def insert(transaction: Transaction, revision: StoredRevision) -> bool:
    row = {
        "id": revision.id,
        "shelf": int(revision.corpus),
        "item_id": revision.item_id,
        "seq": transaction.tick(),
        "batch": revision.batch,
        "body": _body(revision),
    }
    if not transaction.insert("revisions", row, if_new=True):
        return False
    for source in revision.sources:
        transaction.insert("revision_sources", {"note_id": source, "revision_id": revision.id}, if_new=True)
    return True


def update(transaction: Transaction, revision: StoredRevision) -> None:
    transaction.run(
        "UPDATE revisions SET body = ? WHERE scope = ? AND id = ?",
        _body(revision),
        transaction.scope,
        revision.id,
    )


def delete(transaction: Transaction, revision: StoredRevision) -> None:
    scope = transaction.scope
    transaction.run("DELETE FROM revisions WHERE scope = ? AND id = ?", scope, revision.id)
    transaction.run(
        "DELETE FROM revision_sources WHERE scope = ? AND note_id IN ? AND revision_id = ?",
        scope,
        revision.sources,
        revision.id,
    )
    values = (to_json(value) for change in revision.changes.values() for value in change if value)
    transaction.erase(revision.reason, *(value.strip('"') for value in values))


def find(transaction: Transaction, revision_id: str) -> StoredRevision | None:
    return next(iter(_select(transaction, "id = ?", revision_id)), None)


def of_item(transaction: Transaction, corpus: Corpus, item_id: str) -> list[StoredRevision]:
    return _select(transaction, "shelf = ? AND item_id = ?", int(corpus), item_id)


def of_batch(transaction: Transaction, batch: str) -> list[StoredRevision]:
    return _select(transaction, "batch = ?", batch)


def of_scope(transaction: Transaction) -> list[StoredRevision]:
    return _select(transaction, "seq > 0")


def drawing_on(transaction: Transaction, note_id: str) -> list[StoredRevision]:
    sources = "SELECT revision_id FROM revision_sources WHERE scope = ? AND note_id = ?"
    return _select(transaction, f"id IN ({sources})", transaction.scope, note_id)


def drop_source(transaction: Transaction, revision: StoredRevision, note_id: str) -> None:
    revision.sources.remove(note_id)
    update(transaction, revision)
    sql = "DELETE FROM revision_sources WHERE scope = ? AND note_id = ? AND revision_id = ?"
    transaction.run(sql, transaction.scope, note_id, revision.id)


def of_link(transaction: Transaction, source: str, target: str, kind: str) -> list[StoredRevision]:
    """Those that made or changed a link, oldest first."""
    return [
        revision
        for revision in of_item(transaction, Corpus.NOTES, source)
        if (made := revision.changes.get("link", [None, None])[1]) and (made["target"], made["kind"]) == (target, kind)
    ]


def is_a_models_link(transaction: Transaction, note_id: str, link: Link) -> bool:
    source, target = (link.target, note_id) if link.incoming else (note_id, link.target)
    made = of_link(transaction, source, target, link.kind)
    return bool(made) and made[-1].action == "evolve"


def _body(revision: StoredRevision) -> str:
    return to_json({name: getattr(revision, name) for name in _BODY})


def _select(transaction: Transaction, condition: str, *arguments: object) -> list[StoredRevision]:
    """Oldest first."""
    rows = transaction.rows(
        f"SELECT id, shelf, item_id, batch, body FROM revisions WHERE scope = ? AND {condition} ORDER BY seq",
        transaction.scope,
        *arguments,
    )
    return [
        StoredRevision(revision_id, Corpus(corpus), item_id, batch, **json.loads(body))
        for revision_id, corpus, item_id, batch, body in rows
    ]
