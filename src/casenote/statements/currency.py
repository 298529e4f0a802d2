"""Which statements of a search's hits later ones have replaced, and which notes say what holds now."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.statements import INSTRUCTION
from casenote.statements import heads
from casenote.statements.gist import Gist
from casenote.statements.indexing import slot_key
from casenote.statements.reading import read_gist
from casenote.store import links, notes, statements
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.statements import StoredStatement, Verdict
from casenote.store.values import to_micros
from casenote.times import now

_MAX_STEPS = 20
_ASKED_ABOUT = 0.3  # closeness of a statement to the query
_AS_CLOSE = 0.2
_IS_NEWS = 0.5
_SURE_SHARE, _UNSURE_SHARE = 0.4, 0.3  # of the closeness of the statement that it follows
_MOST_OF_NOTE = 0.5
_MAX_QUESTION_CHARS = 100
_ABOUT_ME = re.compile(r"\b(?:i|my|me|we|our|user)\b", re.IGNORECASE)
# The past, the assistant's words, dates and identifiers are the ranker's to find.
_ASKS_FOR_MORE = re.compile(r"\b(?:did|was|were|used to|ago|before|previous\w*|you)\b|\d", re.IGNORECASE)
_SURE_QUESTION = 0.6
_HITS_WEIGHED = 10
_ANSWERS = 0.6
_RANK_WEIGHT = 0.1
_OTHER_SUBJECT = 0.3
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

    def followers(self, statement: StoredStatement, *verdicts: Verdict) -> list[StoredStatement]:
        """Those that follow it with one of these verdicts, oldest first."""
        self.load([statement])
        return [one for verdict, one in self._followers[statement.id] if verdict in verdicts]

    def follower(self, statement: StoredStatement, *verdicts: Verdict) -> StoredStatement | None:
        """The latest of them."""
        return next(reversed(self.followers(statement, *verdicts)), None)


class Question:
    """A search's query, as statements bear on it."""

    def __init__(self, context: Context, timeline: Timeline, text: str, encoding: Encoding) -> None:
        self._context, self._timeline, self._text, self._encoding = context, timeline, text, encoding

    @cached_property
    def _gist(self) -> Gist:
        return read_gist(heads.heads_of(self._context), self._text, self._encoding)

    def answer(self, hits: Sequence[int]) -> int | None:
        """The seq of the note whose statement plainly answers a short question, if one does."""
        timeline = self._timeline
        if len(self._text) > _MAX_QUESTION_CHARS or _ASKS_FOR_MORE.search(self._text):
            return None
        found = statements.of_user(timeline.transaction, hits[:_HITS_WEIGHED], timeline.at)
        if not (found or _ABOUT_ME.search(self._text)) or self._gist.chances[heads.QUESTION] < _SURE_QUESTION:
            return None
        if slot := int(self._gist.slots.argmax()):
            keyed = statements.until(timeline.transaction, [slot_key(slot)], timeline.at, _SLOT_CANDIDATES)
            found += statements.by_id(timeline.transaction, {one for _, _, one in keyed}, timeline.at).values()
        fits = {one: self._fit(one, hits) for one in found if not one.speaker and one.kind != INSTRUCTION}
        best = max(fits, key=fits.__getitem__, default=None)
        if best is None or fits[best] < _ANSWERS:
            return None
        linked = links.of_notes(timeline.transaction, [best.note_id])[best.note_id]
        return None if notes.successor(linked) else self._latest(best).seq

    def _closeness(self, statement: StoredStatement) -> float:
        return Gist.unpack(statement.gist).closeness(self._gist)

    def _restates(self, statement: StoredStatement) -> bool:
        """A query with all of a statement's words is after that statement, not after a guess at its successor."""
        terms = Gist.unpack(statement.gist).terms
        return len(terms) > 1 and set(terms) <= set(self._gist.terms)

    def _latest(self, statement: StoredStatement) -> StoredStatement:
        """The end of the chain of changes that starts here. Where a step is unsure, the query has a say."""
        for step in range(_MAX_STEPS):
            own = self._closeness(statement)
            sure = self._timeline.followers(statement, Verdict.REPLACES)
            newer = {
                one: self._closeness(one) for one in sure or self._timeline.followers(statement, Verdict.MAY_REPLACE)
            }
            is_news = Gist.unpack(statement.gist).change >= _IS_NEWS
            least = max(max(newer.values(), default=0) - _AS_CLOSE, own * _SURE_SHARE if is_news else -1)
            if not sure:
                if self._restates(statement):
                    break
                least = max(least, own if step or is_news else own * _UNSURE_SHARE)
            if not (close := [one for one, closeness in newer.items() if closeness >= least]):
                break
            statement = close[-1]
        return statement

    def _fit(self, statement: StoredStatement, hits: Sequence[int]) -> float:
        gist, asked = Gist.unpack(statement.gist), self._gist
        strangers = [n for n in gist.playing(heads.SUBJECT) if gist.terms[n] not in asked.terms]
        about_another = bool(strangers) and len(strangers) == len(gist.playing(heads.SUBJECT))
        missed = any(asked.terms[n] not in gist.terms for n in asked.playing(heads.SUBJECT))
        ranked = _RANK_WEIGHT / (hits.index(statement.seq) + 1) if statement.seq in hits else 0
        return (
            gist.closeness(asked)
            + ranked
            - _OTHER_SUBJECT * (about_another or missed)
            - gist.chances.item(heads.CHATTER) / 2
        )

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
        closeness = {one: self._closeness(one) for one in own}
        matched = max(own, key=closeness.__getitem__)
        latest = self._latest(matched) if whole or closeness[matched] >= _ASKED_ABOUT else matched
        by = next(iter(replaced.values())).note_id if replaced else None
        return Currency(spans, whole, by, None if latest is matched else latest.seq)
