"""Which statements of a search's hits later ones have replaced, and which notes say what holds now."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.statements.gist import Gist
from casenote.statements.heads import Heads, heads_of
from casenote.statements.reading import read_gist
from casenote.store import statements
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
        self.timeline, self.text = timeline, text
        self._context, self._encoding = context, encoding
        self._gists: dict[int, Gist] = {}
        self._closenesses: dict[int, float] = {}

    @property
    def heads(self) -> Heads:
        return heads_of(self._context)

    @cached_property
    def gist(self) -> Gist:
        return read_gist(self.heads, self.text, self._encoding)

    def gist_of(self, statement: StoredStatement) -> Gist:
        if statement.id not in self._gists:
            self._gists[statement.id] = Gist.unpack(statement.gist)
        return self._gists[statement.id]

    def closeness(self, statement: StoredStatement) -> float:
        if statement.id not in self._closenesses:
            self._closenesses[statement.id] = self.gist_of(statement).closeness(self.gist)
        return self._closenesses[statement.id]

    def restates(self, statement: StoredStatement) -> bool:
        """A query with all of a statement's words is after that statement, not after a guess at its successor."""
        terms = self.gist_of(statement).terms
        return len(terms) > 1 and set(terms) <= set(self.gist.terms)

    def _latest(self, statement: StoredStatement) -> StoredStatement:
        """The end of the chain of changes that starts here. Where a step is unsure, the query has a say."""
        for step in range(_MAX_STEPS):
            own = self.closeness(statement)
            sure = self.timeline.followers(statement, Verdict.REPLACES)
            newer = {
                one: self.closeness(one) for one in sure or self.timeline.followers(statement, Verdict.MAY_REPLACE)
            }
            is_news = self.gist_of(statement).change >= _IS_NEWS
            least = max(max(newer.values(), default=0) - _AS_CLOSE, own * _SURE_SHARE if is_news else -1)
            if not sure:
                if self.restates(statement):
                    break
                least = max(least, own if step or is_news else own * _UNSURE_SHARE)
            if not (close := [one for one, closeness in newer.items() if closeness >= least]):
                break
            statement = close[-1]
        return statement

    def currencies(self, hits: Mapping[int, StoredNote], guessed: Collection[int] = ()) -> dict[int, Currency]:
        """By seq, for those of the notes that later ones surely bear on, or for the `guessed`, may."""
        timeline = self.timeline
        followed = statements.followed_notes(timeline.transaction, hits)
        if not (seqs := [seq for seq, verdict in followed.items() if verdict == Verdict.REPLACES or seq in guessed]):
            return {}
        stated = statements.of_notes(timeline.transaction, seqs, timeline.at)
        timeline.load(stated)
        by_note = defaultdict(list)
        for statement in stated:
            by_note[statement.seq].append(statement)
        return {seq: self._currency(hits[seq].text, own) for seq, own in by_note.items()}

    def _currency(self, text: str, own: list[StoredStatement]) -> Currency:
        replaced = {one: newer for one in own if (newer := self.timeline.follower(one, Verdict.REPLACES))}
        spans = tuple(span for one in replaced if (span := text[one.span_start : one.span_end]))
        whole = len(replaced) == len(own) and sum(map(len, spans)) >= _MOST_OF_NOTE * len(text)
        closeness = {one: self.closeness(one) for one in own}
        matched = max(own, key=closeness.__getitem__)
        latest = self._latest(matched) if whole or closeness[matched] >= _ASKED_ABOUT else matched
        by = next(iter(replaced.values())).note_id if replaced else None
        return Currency(spans, whole, by, None if latest is matched else latest.seq)
