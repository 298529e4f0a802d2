"""Store the new messages of a conversation as notes."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from casenote.context import Context
from casenote.errors import InputError
from casenote.limits import MAX_TEXT_CHARS
from casenote.notes.adding import Draft, make_draft, prepare_drafts, store_drafts
from casenote.notes.batching import batches
from casenote.notes.conversations.matching import Sent, match
from casenote.notes.conversations.messages import Message, as_items, parse_item, without_memory, worth_keeping
from casenote.notes.editing import commit
from casenote.notes.images.pictures import usable
from casenote.records.notes import Note, check_fields
from casenote.store import turns
from casenote.store.database import Transaction
from casenote.store.turns import Turn
from casenote.store.values import digest, new_id
from casenote.times import now

_log = logging.getLogger("casenote")
_ANCHOR_ITEMS = 16  # A longer history is taken as unchanged if this many of its last items are.
_IMPORTED = digest("imported")


@dataclass(frozen=True, slots=True)
class _Step:
    """A new turn, and its note if it is worth one."""

    turn: Turn
    draft: Draft | None


def add_messages(context: Context, messages: object, shared: Mapping[str, Any], *, scrub: bool = False) -> list[Note]:
    """`shared` holds the fields that all the notes get, unless a message has its own."""
    call = _Call(as_items(messages), check_fields(shared), scrub)
    with context.read() as transaction:
        pending = call.plan(transaction)
    added: list[Note] = []
    while pending:
        batch = _first_batch(pending)
        with commit(prepare_drafts(context, [step.draft for step in batch if step.draft])) as editor:
            transaction = editor.transaction
            if _last_position(transaction, call.thread) != batch[0].turn.position - 1:  # Another writer came first.
                pending = call.plan(transaction)
                batch = _first_batch(pending)
            turns.append(transaction, call.thread, [step.turn for step in batch])
            added += store_drafts(editor, [step.draft for step in batch if step.draft])
        pending = pending[len(batch) :]
    return added


def store_messages(
    context: Context, messages: Sequence[Message], progress: Callable[[int], object] | None = None
) -> list[Note]:
    """Store an archive's messages, of any threads, and return the notes that are new or changed.

    A message's id is its note's. One that was imported before is passed over, even if its note has since been
    edited or deleted; with another text, it revises the note. `progress` is told how many more are done.
    """
    occurrences: Counter[int] = Counter()
    drafts = []
    for message in messages:
        if message.id is None:
            content = digest(message.thread, message.role, message.author, str(message.time), message.text)
            occurrences[content] += 1
            message = replace(message, id=_derived_id(content, occurrences[content]))
        drafts.append(_draft(message, {}))
    return store_once(context, drafts, progress)


def store_once(
    context: Context, drafts: Sequence[Draft], progress: Callable[[int], object] | None = None
) -> list[Note]:
    """As `store_messages`, for messages that are checked and have ids."""
    added: list[Note] = []
    for batch in batches(drafts, lambda draft: len(draft.fields.text)):
        by_content = {
            digest(draft.id, draft.fields.text, *(one.id for one in draft.fields.images)): draft for draft in batch
        }
        with context.read() as transaction:
            unseen = _not_yet_imported(transaction, by_content)
        if unseen:
            with commit(prepare_drafts(context, list(unseen.values()))) as editor:
                unseen = _not_yet_imported(editor.transaction, unseen)
                numbered = enumerate(unseen, _last_position(editor.transaction, _IMPORTED) + 1)
                turns.append(editor.transaction, _IMPORTED, [Turn(at, 0, content) for at, content in numbered])
                added += store_drafts(editor, list(unseen.values()))
        if progress:
            progress(len(batch))
    return added


class _Call:
    """One caller's items. Only those that may be new are read."""

    def __init__(self, items: Sequence[object], shared: dict[str, Any], scrub: bool) -> None:
        self._items, self._scrub, self._now = items, scrub, now()
        self._shared: dict[str, Any] = self._cleaned(shared)
        self.thread = digest("thread", shared.get("thread"))

    def plan(self, transaction: Transaction) -> list[_Step]:
        recent = turns.latest(transaction, self.thread, _ANCHOR_ITEMS)
        tail = recent[-1] if recent else None
        if tail and _ANCHOR_ITEMS <= tail.item < len(self._items):
            anchor = self._read(tail.item + 1 - _ANCHOR_ITEMS, tail.item + 1)[-len(recent) :]
            if len(anchor) > 1 and [one.content for one in anchor] == [turn.content for turn in recent[-len(anchor) :]]:
                new = self._read(tail.item + 1, len(self._items))
                return self._steps([anchor[-1], *new], [tail, *[None] * len(new)], tail, tail.call_start)
        sent = self._read(0, len(self._items))
        matched = match(transaction, self.thread, sent, tail) if sent else []
        return self._steps(sent, matched, tail, matched[0].position if matched and matched[0] else None)

    def _read(self, start: int, end: int) -> list[Sent]:
        sent = []
        for index in range(start, end):
            parsed = [replace(one, text=self._cleaned(one.text)) for one in parse_item(self._items, index)]
            # System prompts and recalled memory change from call to call, so they must not count as history.
            sent += [
                Sent(index, one)
                for one in map(without_memory, parsed)
                if one.role != "system" and (one.text or one.images)
            ]
        return sent

    def _cleaned(self, value: Any) -> Any:
        if not self._scrub:
            return value
        from casenote.scrubbing import scrub_value

        return scrub_value(value)

    def _steps(
        self, sent: Sequence[Sent], matched: Sequence[Turn | None], tail: Turn | None, call_start: int | None
    ) -> list[_Step]:
        parent, last_user = (tail.position, tail.last_user) if tail else (0, 0)
        call_new = parent + 1
        ids = Counter(one.message.id for one in sent)
        steps: list[_Step] = []
        for index, (one, turn) in enumerate(zip(sent, matched, strict=True)):
            if turn is None:
                position = call_new + len(steps)
                last_user = position if one.message.role == "user" else last_user
                turn = Turn(
                    position, parent, one.content, one.mark, last_user, call_start or call_new, call_new, one.item
                )
                kept = worth_keeping(one.message, sent[index - 1].message if index else None)
                steps.append(_Step(turn, self._draft(one.item, kept, len(steps), ids[kept.id] == 1) if kept else None))
            parent = turn.position
        return steps

    def _draft(self, item: int, message: Message, order: int, id_is_unique: bool) -> Draft:
        thread = self._shared.get("thread")
        # A user's message that comes again under its id, in other words, was edited. A reply is never edited.
        editable = thread and message.id and id_is_unique and message.role == "user"
        note_id = _derived_id(thread, message.id) if editable else new_id()
        time = self._shared.get("time") or self._now + timedelta(microseconds=order)
        if len(message.text) > MAX_TEXT_CHARS:  # To refuse it would refuse every later history.
            _log.warning("message %d is stored up to the limit of %s characters", item, f"{MAX_TEXT_CHARS:,}")
        try:
            return _draft(
                replace(message, id=note_id, text=message.text[:MAX_TEXT_CHARS]), {**self._shared, "time": time}
            )
        except InputError as error:
            raise InputError(f"message {item}: {error}") from None


def _draft(message: Message, shared: Mapping[str, Any]) -> Draft:
    names = ("id", "role", "author", "time", "thread", "source", "metadata")
    own = {name: value for name in names if (value := getattr(message, name))}
    return make_draft({**shared, **own, "text": message.text, "image": usable(message.images, _log.warning)})


def _derived_id(*parts: object) -> str:
    return f"{digest(*parts) % 2**64:016x}"


def _first_batch(steps: list[_Step]) -> list[_Step]:
    return next(iter(batches(steps, lambda step: len(step.draft.fields.text) if step.draft else 0)), [])


def _last_position(transaction: Transaction, thread: int) -> int:
    return next((turn.position for turn in turns.latest(transaction, thread, 1)), 0)


def _not_yet_imported(transaction: Transaction, drafts: dict[int, Draft]) -> dict[int, Draft]:
    seen = {turn.content for turn in turns.with_contents(transaction, _IMPORTED, list(drafts), 2 * len(drafts))}
    return {content: draft for content, draft in drafts.items() if content not in seen}
