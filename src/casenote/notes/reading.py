"""Read notes by id, by filter, or as the conversation around one."""

from dataclasses import replace

from casenote.context import Context
from casenote.limits import check_count, check_name, check_page
from casenote.notes.images.pictures import data_url
from casenote.records.images import Image
from casenote.records.notes import Note
from casenote.store import images, notes
from casenote.store.database import Transaction
from casenote.store.filters import Filters


def get(context: Context, id: str) -> Note:
    context.retrievals.save(wait=False)
    with context.read() as transaction:
        note = notes.records(transaction, [notes.get(transaction, id)])[0]
        return replace(note, images=tuple(_with_content(transaction, image) for image in note.images))


def _with_content(transaction: Transaction, image: Image) -> Image:
    content = images.content(transaction, image.id) if image.id else None
    return replace(image, url=data_url(*content)) if content else image


def page(context: Context, filters: Filters, limit: int | None, offset: int, *, retired: bool) -> list[Note]:
    selection = filters.selection(context.scope, context.settings, retired=bool(retired))
    limit, offset = check_page(limit, offset)
    context.retrievals.save(wait=False)
    with context.read() as transaction:
        return notes.records(transaction, notes.page(transaction, selection, limit, offset))


def count(context: Context, filters: Filters, *, retired: bool) -> int:
    selection = filters.selection(context.scope, context.settings, retired=bool(retired))
    with context.read() as transaction:
        return notes.count(transaction, selection)


def conversation(context: Context, id: str, before: int, after: int) -> list[Note]:
    before, after = check_count(before, "before", least=0), check_count(after, "after", least=0)
    with context.read() as transaction:
        note = notes.get(transaction, check_name(id, "id"))
        turns = [*notes.beside(transaction, note, -before)[::-1], note, *notes.beside(transaction, note, after)]
        return notes.records(transaction, turns)


def authors(context: Context) -> list[str]:
    with context.read() as transaction:
        return notes.authors(transaction)
