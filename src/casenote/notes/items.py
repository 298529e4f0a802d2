"""Put, get and delete items. An item and the note that stands for it are erased together."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from casenote.context import Context
from casenote.errors import InputError, NotFoundError
from casenote.limits import MAX_ITEM_CHARS, check_name, check_page
from casenote.notes.editing import commit
from casenote.notes.removal import erase_notes, prepare_erasure
from casenote.records.items import Item
from casenote.store import items, notes
from casenote.store.database import Transaction

Result = TypeVar("Result")


def put(context: Context, collection: str, values: Mapping[str, Any], note_ids: Mapping[str, str] | None) -> None:
    check_name(collection, "collection")
    if not isinstance(values, Mapping) or not isinstance(note_ids, Mapping | None):
        raise InputError("values must map each key to its value, and notes each key to a note's id")
    texts = {check_name(key, "key"): _dump(key, value) for key, value in values.items()}
    tied = {key: check_name(note_id, "each of notes") for key, note_id in (note_ids or {}).items()}
    if not tied.keys() <= texts.keys():
        raise InputError("notes has a key that values lacks")

    def write(transaction: Transaction) -> None:
        if missing := set(tied.values()) - notes.seqs_of(transaction, list(tied.values())).keys():
            raise NotFoundError(f"no note has the id {min(missing)!r} in scope {context.scope!r}")
        items.put(transaction, collection, texts, tied)

    if texts:
        _replace(context, collection, list(texts), set(tied.values()), write)


def get(
    context: Context, collection: str, keys: Iterable[str] | None, limit: int | None, offset: int, *, reverse: bool
) -> list[Item]:
    wanted = check_name(collection, "collection"), _check_keys(keys)
    with context.read() as transaction:
        return items.page(transaction, *wanted, *check_page(limit, offset), reverse=reverse)


def delete(context: Context, collection: str, keys: Iterable[str] | None) -> int:
    doomed = check_name(collection, "collection"), _check_keys(keys)
    return _replace(context, *doomed, set(), lambda transaction: items.delete(transaction, *doomed))


def _replace(
    context: Context, collection: str, keys: list[str] | None, kept: set[str], write: Callable[[Transaction], Result]
) -> Result:
    """Write over these items, and erase the notes that stood for them, except those `kept`."""

    def former(transaction: Transaction) -> list[str]:
        return [note_id for note_id in items.notes_of(transaction, collection, keys) if note_id not in kept]

    with context.read() as transaction:
        expected = former(transaction)
    with commit(prepare_erasure(context, expected)) as editor:
        note_ids = former(editor.transaction)
        result = write(editor.transaction)
        erase_notes(editor, note_ids)
    return result


def _check_keys(keys: Iterable[str] | None) -> list[str] | None:
    if keys is None:
        return None
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise InputError(f"keys must be a list of texts, not {type(keys).__name__}")
    return [check_name(key, "key") for key in keys]


def _dump(key: str, value: object) -> str:
    try:
        # As ASCII, since a database refuses some characters that JSON allows.
        text = json.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the value of {key!r:.60} cannot be stored as JSON: {error}") from None
    if len(text) > MAX_ITEM_CHARS:
        raise InputError(f"the value of {key!r:.60} has {len(text):,} characters; the limit is {MAX_ITEM_CHARS:,}")
    return text
