"""Rows of the images table, and which notes use them."""

from collections.abc import Iterable

from casenote.records.images import Image
from casenote.store import tables
from casenote.store.database import Transaction

UNUSED = "NOT EXISTS (SELECT 1 FROM image_uses WHERE image_uses.scope = images.scope AND image_id = images.id)"
MISSING = "NOT EXISTS (SELECT 1 FROM images WHERE images.scope = image_uses.scope AND images.id = image_uses.image_id)"


def put(transaction: Transaction, note_id: str, image: Image, data: bytes) -> None:
    where = "WHERE scope = ? AND id = ?", transaction.scope, image.id
    if not transaction.value(f"SELECT 1 FROM images {where[0]}", *where[1:]):
        transaction.insert("images", {"id": image.id, "media_type": image.media_type, "text": image.text, "data": data})
    elif image.text is not None:
        transaction.run(f"UPDATE images SET text = ? {where[0]} AND text IS NULL", image.text, *where[1:])
    transaction.insert("image_uses", {"note_id": note_id, "image_id": image.id}, if_new=True)


def words(transaction: Transaction, ids: Iterable[str]) -> dict[str, tuple[str | None, str | None]]:
    """The text and the description of each that is stored."""
    sql = "SELECT id, text, description FROM images WHERE scope = ? AND id IN ?"
    return {id: (text, description) for id, text, description in transaction.rows(sql, transaction.scope, list(ids))}


def describe(transaction: Transaction, image_id: str, description: str) -> None:
    sql = "UPDATE images SET description = ? WHERE scope = ? AND id = ?"
    transaction.run(sql, description, transaction.scope, image_id)


def content(transaction: Transaction, image_id: str) -> tuple[str, bytes] | None:
    """Its media type and its bytes."""
    sql = "SELECT media_type, data FROM images WHERE scope = ? AND id = ?"
    return next(((kind, bytes(data)) for kind, data in transaction.rows(sql, transaction.scope, image_id)), None)


def undescribed_notes(transaction: Transaction) -> list[str]:
    sql = (
        "SELECT DISTINCT note_id FROM image_uses JOIN images ON images.scope = image_uses.scope AND id = image_id "
        "WHERE images.scope = ? AND description IS NULL"
    )
    return transaction.column(sql, transaction.scope)


def release(transaction: Transaction, note_id: str) -> None:
    """Erase the pictures that only this note uses."""
    ids = transaction.column(
        "SELECT image_id FROM image_uses WHERE scope = ? AND note_id = ?", transaction.scope, note_id
    )
    if ids:
        tables.erase(transaction, "image_uses", "note_id = ?", note_id)
        tables.erase(transaction, "images", f"id IN ? AND {UNUSED}", ids)
