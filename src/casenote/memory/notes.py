"""Memory's methods for notes, and those that take the id of a note or a case."""

import builtins
from collections.abc import Iterable, Mapping
from typing import Any

from casenote.cases.editing import edit_cases
from casenote.cases.history import case_history, delete_case, undo_case, update_case
from casenote.cases.reading import get_case
from casenote.errors import InputError, NotFoundError
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    MAX_QUERY_CHARS,
    check_count,
    check_name,
    check_optional,
    check_share,
)
from casenote.memory.base import MemoryBase
from casenote.notes import history
from casenote.notes.adding import add_notes
from casenote.notes.drafts import check_fields, make_draft
from casenote.notes.editing import Editor, edit
from casenote.notes.removal import delete_note
from casenote.records.cases import Case
from casenote.records.notes import Hit, Link, Note
from casenote.records.revisions import Revision
from casenote.search.searching import search
from casenote.store import cases, learning, links, notes
from casenote.store.filters import Filters, Time
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin

_MAX_LISTED = 2**62


class NoteMethods(MemoryBase):
    def add(
        self,
        text: str,
        *,
        id: str | None = None,
        author: str | None = None,
        time: Time | None = None,
        thread: str | None = None,
        tags: Iterable[str] | None = None,
        keywords: Iterable[str] | None = None,
        context: str | None = None,
        category: str | None = None,
        source: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires: Time | None = None,
    ) -> Note:
        """Store a note, and return once it is durable and searchable.

        Adding the same thing again returns the stored note. Adding under an existing `id` updates that note.
        """
        fields = {
            "text": text, "id": id, "author": author, "time": time, "thread": thread, "tags": tags,
            "keywords": keywords, "context": context, "category": category, "source": source,
            "metadata": metadata, "expires": expires,
        }  # fmt: skip
        return add_notes(self._context, [make_draft(fields)])[0]

    def add_many(self, items: Iterable[str | Mapping[str, Any]]) -> builtins.list[Note]:
        """Add texts, or mappings of `add`'s arguments. If one is bad, none is stored."""
        if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
            raise InputError("add_many takes a list of notes; use add for one")
        drafts = []
        for position, item in enumerate(items):
            try:
                drafts.append(make_draft(item))
            except InputError as error:
                raise InputError(f"item {position}: {error}") from None
        return add_notes(self._context, drafts)

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        tags: Iterable[str] | None = None,
        author: str | None = None,
        thread: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        where: Mapping[str, Any] | None = None,
        as_of: Time | None = None,
    ) -> builtins.list[Hit]:
        """The best `k` notes among those that pass every filter, best first."""
        check_count(k, "k")
        if not isinstance(query, str):
            raise InputError(f"query must be text, not {type(query).__name__}")
        if len(query) > MAX_QUERY_CHARS:
            raise InputError(f"query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}")
        return search(self._context, query, k, Filters(tags, author, thread, since, until, where, as_of))

    def get(self, id: str) -> Note | Case:
        if self._is_case(id):
            with self._context.read() as transaction:
                return get_case(transaction, id)
        self._context.retrievals.save(wait=False)
        with self._context.read() as transaction:
            return notes.records(transaction, [notes.get(transaction, id)])[0]

    def list(
        self, *, limit: int | None = None, offset: int = 0, retired: bool = False, **filters: Any
    ) -> builtins.list[Note]:
        """Notes that pass `search`'s filters, the last added first. With `retired`, the retired ones instead."""
        selection = Filters.named(filters).selection(self.scope, retired=retired)
        limit, offset = check_page(limit, offset)
        self._context.retrievals.save(wait=False)
        with self._context.read() as transaction:
            return notes.records(transaction, notes.page(transaction, selection, limit, offset))

    def count(self, *, retired: bool = False, **filters: Any) -> int:
        """How many notes `list` would give."""
        selection = Filters.named(filters).selection(self.scope, retired=retired)
        with self._context.read() as transaction:
            return notes.count(transaction, selection)

    def update(self, id: str, text: str | None = None, **fields: Any) -> Note | Case:
        """Change any of a note's fields as `add` names them, or a case's as `add_case` does. None clears one."""
        fields = fields if text is None else {"text": text, **fields}
        if self._is_case(id):
            edit_cases(self._context, lambda editor: update_case(editor, id, fields))
            return self.get(id)
        values = check_fields(fields)
        if "time" in values and values["time"] is None:
            raise InputError("a note's time can be changed but not cleared")
        edit(self._context, lambda editor: editor.revise(id, values, Origin()))
        return self.get(id)

    def delete(self, id: str) -> None:
        """Erase a note or a case with its history, its links and what was derived from it. It cannot be undone."""

        def erase_note(editor: Editor) -> None:
            delete_note(editor, id)
            learning.forget_block(editor.transaction, id)

        if self._is_case(id):
            with self._context.write() as transaction:
                delete_case(transaction, cases.get(transaction, id))
        else:
            edit(self._context, erase_note)

    def link(
        self, a: str | Note, b: str | Note, kind: str = "related", reason: str = "", strength: float = 1.0
    ) -> Link:
        """Link note `a` to note `b`. The kind "supersedes" marks `b` as outdated by `a`."""
        source, target = (check_name(end.id if isinstance(end, Note) else end, "id") for end in (a, b))
        if source == target:
            raise InputError("a note cannot be linked to itself")
        if check_name(kind, "kind") in links.AUTOMATIC_KINDS:
            raise InputError(f"links of kind {kind!r} are made automatically; choose another, such as 'related'")
        reason = check_optional(reason, "reason", MAX_CONTEXT_CHARS) or ""
        link = Link(target, kind, reason, check_share(strength, "strength"))

        def work(editor: Editor) -> None:
            for end in (source, target):
                notes.get(editor.transaction, end)
            editor.set_link(source, target, kind, link, Origin("link"))

        edit(self._context, work)
        return link

    def history(self, id: str) -> builtins.list[Revision]:
        """Every revision, oldest first."""
        is_case = self._is_case(id)
        with self._context.read() as transaction:
            return (case_history if is_case else history.history)(transaction, id)

    def undo(self, revision_id: str) -> Revision:
        """Reverse a revision, and return the new revision that did so."""
        with self._context.read() as transaction:
            corpus = history.find_revision(transaction, check_name(revision_id, "revision_id")).corpus
        if corpus is Corpus.CASES:
            return edit_cases(self._context, lambda e: undo_case(e, history.find_revision(e.transaction, revision_id)))
        return edit(self._context, lambda editor: history.undo(editor, revision_id))

    def _is_case(self, id: str) -> bool:
        with self._context.read() as transaction:
            if notes.seqs_of(transaction, [check_name(id, "id")]):
                return False
            if cases.by_id(transaction, [id]):
                return True
        raise NotFoundError(f"no note or case has the id {id!r} in scope {self.scope!r}")


def check_page(limit: int | None, offset: int) -> tuple[int, int]:
    limit = _MAX_LISTED if limit is None else check_count(limit, "limit", least=0, most=_MAX_LISTED)
    return limit, check_count(offset, "offset", least=0, most=_MAX_LISTED)
