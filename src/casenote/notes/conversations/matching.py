"""Tell which messages of a call a thread has been sent before.

Callers send a growing history, a window of it, a trimmed or edited one, or only the new turn, and people repeat
themselves. So a message is not old because its words are, but because it is part of a run that the log has too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from casenote.notes.conversations.messages import Message
from casenote.store import turns
from casenote.store.database import Transaction
from casenote.store.turns import Turn
from casenote.store.values import digest

_MAX_RUNS = 32  # followed at once; only a thread that says the same over and over has more
_TELLING_CHARS = 40  # A reply this long is rarely given twice by chance.


@dataclass(frozen=True)
class Sent:
    """A message, with the index of the caller's item that held it."""

    item: int
    message: Message

    @cached_property
    def content(self) -> int:
        return digest(self.message.role, self.message.author, self.message.text.strip(), *self.message.images)

    @cached_property
    def mark(self) -> int:
        own = self.message.id or self.message.time
        return digest(str(own)) if own else 0


@dataclass(frozen=True, slots=True)
class _Run:
    """The messages from `start` up to `end` are the turns from `first` to `last`."""

    start: int
    end: int
    first: Turn
    last: Turn
    remarked: bool  # One of them has another id or time than its turn.

    def __len__(self) -> int:
        return self.end - self.start


def match(transaction: Transaction, thread: int, sent: Sequence[Sent], tail: Turn | None) -> list[Turn | None]:
    """For each message, the turn that it repeats, or None if it is new. `tail` is the thread's latest turn."""
    if tail is None:
        return [None] * len(sent)
    logged = turns.with_contents(transaction, thread, list({one.content for one in sent}), 4 * len(sent) + 200)
    by_content: defaultdict[int, list[Turn]] = defaultdict(list)
    for turn in logged:
        by_content[turn.content].append(turn)
    run = _Judge(transaction, thread, sent, tail).best(_runs(sent, logged, by_content))
    matched: list[Turn | None] = [None] * len(sent)
    if run:
        by_position = {turn.position: turn for turn in logged}
        position = run.last.position
        for index in reversed(range(run.start, run.end)):
            matched[index] = by_position[position]
            position = by_position[position].parent
        # What comes before the run is history too, though parts of it may have been cut out or changed.
        for index in range(run.start):
            matched[index] = next(iter(by_content[sent[index].content]), None)
    marked = {(turn.content, turn.mark): turn for turn in logged if turn.mark}
    return [turn or marked.get((one.content, one.mark)) for one, turn in zip(sent, matched, strict=True)]


def _runs(sent: Sequence[Sent], logged: Sequence[Turn], by_content: dict[int, list[Turn]]) -> list[_Run]:
    """The runs that cannot be made longer."""
    children = {(turn.parent, turn.content): turn for turn in logged}
    finished: list[_Run] = []
    growing: list[_Run] = []
    for index, one in enumerate(sent):
        longer: dict[int, _Run] = {}
        for run in growing:
            if turn := children.get((run.last.position, one.content)):
                longer[turn.position] = _Run(run.start, index + 1, run.first, turn, run.remarked or _differs(one, turn))
            else:
                finished.append(run)
        same = by_content[one.content]
        for turn in (*same[:1], *reversed(same[-_MAX_RUNS:])):
            if len(longer) < _MAX_RUNS:
                longer.setdefault(turn.position, _Run(index, index + 1, turn, turn, _differs(one, turn)))
        growing = list(longer.values())
    return finished + growing


def _differs(one: Sent, turn: Turn) -> bool:
    return bool(one.mark and turn.mark and one.mark != turn.mark)


class _Judge:
    """Decides which run is history that was sent again, and not the same thing said again."""

    def __init__(self, transaction: Transaction, thread: int, sent: Sequence[Sent], tail: Turn) -> None:
        self._transaction, self._thread, self._sent, self._tail = transaction, thread, sent, tail
        self._users_before = [0, *accumulate(one.message.role == "user" for one in sent)]

    def best(self, runs: list[_Run]) -> _Run | None:
        history = [run for run in runs if self._is_history(run)]
        best = max(history, key=self._preference, default=None)
        if best is None or self._is_latest(best):
            return best
        # A history whose middle was cut out has its opening, and later its end.
        ends = [run for run in history if run.start >= best.end and self._is_latest(run)]
        return max(ends, key=len, default=best)

    def _preference(self, run: _Run) -> tuple[bool, int, int]:
        """First a call that goes on from the thread's end or starts where the last call did; then the longest."""
        expected = self._is_latest(run) or (run.start == 0 and run.first.position == self._tail.call_start)
        return expected, len(run), run.last.position

    def _is_latest(self, run: _Run) -> bool:
        """At most replies follow it, and those may have been regenerated."""
        return run.last.position >= self._tail.last_user

    def _is_history(self, run: _Run) -> bool:
        users = self._users_before[run.end] - self._users_before[run.start]
        goes_on = self._users_before[-1] > self._users_before[run.end]
        if users >= 2:
            return True
        if run.remarked:
            return False
        if self._is_latest(run):
            telling = goes_on and len(self._sent[run.end - 1].message.text) >= _TELLING_CHARS
            return run.start == 0 or users > 0 or telling
        if run.start > 0:
            return False
        # One exchange from earlier in the thread. It is history only if this caller is seen to send history.
        if len(run) > 1 and goes_on:
            return True
        following = turns.at(self._transaction, self._thread, run.last.position + 1)
        if following is None or following.call_start > run.first.position:
            return False
        return len(run) > 1 or following.call_new > run.last.position
