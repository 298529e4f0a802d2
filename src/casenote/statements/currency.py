"""Which statements of a search's hits later ones have replaced, and which notes say what holds now."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.statements import INSTRUCTION
from casenote.statements import heads
from casenote.statements.gist import Gist
from casenote.statements.indexing import slot_key
from casenote.statements.reading import read_gist
from casenote.store import statements
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.statements import StoredStatement, Verdict
from casenote.store.values import to_micros
from casenote.times import now

_MAX_STEPS = 20
_ASKED_ABOUT = 0.3  # closeness of a statement to the query
_MOST_OF_NOTE = 0.5
_MAX_QUESTION_CHARS = 100
_ABOUT_ME = re.compile(r"\b(?:i|my|me|we|our|user)\b", re.IGNORECASE)
_SURE_QUESTION = 0.7
_IN_SLOT = 0.5
_SLOT_CANDIDATES = 24


@dataclass(frozen=True, slots=True)
class Currency:
    """`outdated` are the note's spans that no longer hold, and `whole` means that it has little else.

    `successor` is the seq of the note that should come before it for this query.
    """

    outdated: tuple[str, ...] = ()
    whole: bool = False
    replaced_by: str | None = None
    successor: int | None = None


class Timeline:
    """Statements as they stood at one moment. Without `as_of`, that is now, and a later date is no obstacle."""

    def __init__(self, transaction: Transaction, as_of: int | None = None) -> None:
        self.transaction, self._as_of = transaction, as_of
        self.at = to_micros(now()) if as_of is None else as_of
        self._followers: dict[int, list[tuple[Verdict, StoredStatement]]] = {}

    def has_begun(self, time: int) -> bool:
        return self._as_of is None or time <= self._as_of

    def load(self, own: list[StoredStatement]) -> None:
        missing = [statement.id for statement in own if statement.id not in self._followers]
        found = statements.followers(self.transaction, missing, self.at)
        self._followers |= {one: [pair for pair in found[one] if self.has_begun(pair[1].time)] for one in missing}

    def follower(self, statement: StoredStatement, *verdicts: Verdict) -> StoredStatement | None:
        """The latest that follows it with one of these verdicts."""
        self.load([statement])
        return next((one for verdict, one in reversed(self._followers[statement.id]) if verdict in verdicts), None)

    def latest(self, statement: StoredStatement) -> StoredStatement:
        """The end of the chain of changes that starts here. A sure change goes before one that is not."""
        for _ in range(_MAX_STEPS):
            newer = self.follower(statement, Verdict.REPLACES) or self.follower(statement, Verdict.MAY_REPLACE)
            if newer is None:
                break
            statement = newer
        return statement


class Question:
    """A search's query, as statements bear on it."""

    def __init__(self, context: Context, timeline: Timeline, text: str, encoding: Encoding) -> None:
        self._network, self._timeline, self._text, self._encoding = heads.heads_of(context), timeline, text, encoding

    @cached_property
    def _gist(self) -> Gist:
        return read_gist(self._network, self._text, self._encoding)

    def answer(self) -> int | None:
        """The seq of the note with the latest value, if this asks for a one-valued attribute of the user."""
        if len(self._text) > _MAX_QUESTION_CHARS or not _ABOUT_ME.search(self._text):
            return None
        timeline, asked = self._timeline, self._gist
        slot = int(asked.slots.argmax())
        sure = min(asked.slots[slot], asked.chances[heads.QUESTION]) >= _SURE_QUESTION
        if not (sure and self._network.holds_one(slot)) or asked.playing(heads.SUBJECT):
            return None
        keyed = statements.until(timeline.transaction, [slot_key(slot)], timeline.at, _SLOT_CANDIDATES)
        found = statements.by_id(timeline.transaction, {one for _, _, one in keyed}, timeline.at).values()
        gists = {one: Gist.unpack(one.gist) for one in found if not one.speaker and one.kind != INSTRUCTION}
        sure_ones = {one: gist for one, gist in gists.items() if gist.slots[slot] >= _IN_SLOT}
        if own := {one: gist.closeness(asked) for one, gist in sure_ones.items() if not gist.playing(heads.SUBJECT)}:
            return timeline.latest(max(own, key=own.__getitem__)).seq
        return None

    def currencies(self, hits: Mapping[int, StoredNote]) -> dict[int, Currency]:
        """By seq, for those of the notes that later ones bear on."""
        timeline = self._timeline
        if not (seqs := statements.followed_notes(timeline.transaction, hits)):
            return {}
        stated = statements.of_notes(timeline.transaction, seqs, timeline.at)
        timeline.load(stated)
        by_note = defaultdict(list)
        for statement in stated:
            by_note[statement.seq].append(statement)
        return {seq: self._currency(hits[seq].text, own) for seq, own in by_note.items()}

    def _currency(self, text: str, own: list[StoredStatement]) -> Currency:
        replaced = {one: newer for one in own if (newer := self._timeline.follower(one, Verdict.REPLACES))}
        spans = tuple(span for one in replaced if (span := text[one.span_start : one.span_end]))
        whole = len(replaced) == len(own) and sum(map(len, spans)) >= _MOST_OF_NOTE * len(text)
        closeness = {one: Gist.unpack(one.gist).closeness(self._gist) for one in own}
        matched = max(own, key=closeness.__getitem__)
        latest = self._timeline.latest(matched) if whole or closeness[matched] >= _ASKED_ABOUT else matched
        by = next(iter(replaced.values())).note_id if replaced else None
        return Currency(spans, whole, by, None if latest is matched else latest.seq)
