"""Do changed facts come first, do remarks leave facts alone, and do standing instructions reach the prompt?

The sets in `data/` were written and labelled by a model. Each block is one person, whose turns are sent as a chat
among small talk. Every other pair of people has times on its messages.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from casenote.memory import Memory

CURRENT_FIRST = "the current value comes first"
AMONG_REMARKS = "the same, with a look-alike remark stored too"
UNCHANGED_FIRST = "a fact that has not changed comes first, while others have"
MARKED = "the old value is marked outdated"
REMARK_OUTDATES = "a remark outdates a fact"
CARRIED = "a standing instruction or constraint is in the prompt"
WRONGLY_CARRIED = "a one-off, quoted or pasted line stands in every prompt"
_START = datetime(2025, 1, 6, tzinfo=UTC)

Row = list[str]
Outcome = tuple[str, bool, str]  # the measure, whether it happened, and to what


@dataclass(frozen=True, slots=True)
class StatementsResult:
    """By measure and then by split: the share of items on which it happened, and their number."""

    shares: dict[str, dict[str, float]]
    items: dict[str, dict[str, int]]


def read_people(name: str) -> list[list[Row]]:
    return parse_people((files(__package__) / "data" / f"{name}.txt").read_text(encoding="utf-8"))


def parse_people(text: str) -> list[list[Row]]:
    blocks = ([line for line in block.splitlines() if not line.startswith("#")] for block in text.split("\n\n"))
    return [[[part.strip().replace("\\n", "\n") for part in line.split("|")] for line in own] for own in blocks if own]


def measure_statements(store: Memory, progress: Callable[[int, None], object] | None = None) -> StatementsResult:
    done = 0
    happened: defaultdict[str, defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for split in ("tuning", "held out", "fresh"):
        for measure, outcome, _ in outcomes(store, split):
            happened[measure][split].append(outcome)
            if progress:
                progress(done := done + 1, None)
    return StatementsResult(
        {measure: {split: sum(own) / len(own) for split, own in by.items()} for measure, by in happened.items()},
        {measure: {split: len(own) for split, own in by.items()} for measure, by in happened.items()},
    )


def outcomes(store: Memory, split: str) -> Iterator[Outcome]:
    trials = [*(("changed_facts", trial) for trial in (_changes, _unchanged, _remarks)), ("standing", _standing)]
    for name, trial in trials:
        people = read_people(f"fresh_{name}") if split == "fresh" else read_people(name)[split != "tuning" :: 2]
        for number, rows in enumerate(people):
            chat = Chat(store.scoped(f"bench-{random.SystemRandom().getrandbits(48):x}"), number)
            try:
                yield from trial(chat, rows)
            finally:
                chat.memory.delete_scope()


class Chat:
    def __init__(self, memory: Memory, number: int) -> None:
        self.memory = memory
        self._chance, self._timed, self._turns = random.Random(number), number % 2 == 1, 0
        [small_talk] = read_people("small_talk")
        self._small_talk = self._chance.sample(small_talk, len(small_talk))

    def say(self, texts: Sequence[str]) -> dict[str, str]:
        """In any order, each followed by small talk while there is some. Gives each text's note."""
        said = {}
        for text in self._chance.sample(texts, len(texts)):
            said[text] = self._send("user", text)
            if self._small_talk:
                for role, line in zip(("user", "assistant"), self._small_talk.pop(), strict=True):
                    self._send(role, line)
        return said

    def _send(self, role: str, text: str) -> str:
        self._turns += 1
        time = _START + timedelta(days=self._turns) if self._timed else None
        added = self.memory.add_messages(
            [{"role": role, "content": text}], thread=f"chat-{self._turns // 9}", time=time
        )
        return added[0].id if added else ""


def _changes(chat: Chat, rows: list[Row]) -> Iterator[Outcome]:
    changed = [row for row in rows if row[0]]
    said = chat.say([row[1] for row in rows]) | chat.say([row[2] for row in changed])
    for question, old, new, _ in changed:
        hits = chat.memory.search(question)
        yield CURRENT_FIRST, hits[0].note.id == said[new], f"{question} {old} > {new} GOT {hits[0].note.text}"
        marked = any(
            hit.note.id == said[old] and (hit.outdated or hit.outdated_parts) for hit in chat.memory.search(old)
        )
        yield MARKED, marked, f"{old} > {new}"
    chat.say([row[3] for row in changed])
    for question, _, new, _ in changed:
        first = chat.memory.search(question)[0].note
        yield AMONG_REMARKS, first.id == said[new], f"{question} {new} GOT {first.text}"


def _unchanged(chat: Chat, rows: list[Row]) -> Iterator[Outcome]:
    asked = [row for row in rows if row[0]]
    said = chat.say([row[1] for row in rows])
    chat.say([row[2] for row in asked[::2]])
    for question, fact, _, _ in asked[1::2]:
        first = chat.memory.search(question)[0].note
        yield UNCHANGED_FIRST, first.id == said[fact], f"{question} {fact} GOT {first.text}"


def _remarks(chat: Chat, rows: list[Row]) -> Iterator[Outcome]:
    """A fact counts as outdated whichever later turn did it."""
    said = chat.say([row[1] for row in rows])
    chat.say([row[3] for row in rows])
    for _, fact, _, remark in rows:
        own = [hit for hit in chat.memory.search(fact) if hit.note.id == said[fact]]
        yield REMARK_OUTDATES, any(hit.outdated or hit.outdated_parts for hit in own), f"{fact} > {remark}"


def _standing(chat: Chat, rows: list[Row]) -> Iterator[Outcome]:
    chat.say([row[0] for row in rows])
    for message, words, request in rows:
        # No note passes this filter, so only the standing section can carry it.
        prompt = chat.memory.recall(request or "What is the capital of Peru?", role="system", log=False).prompt
        yield CARRIED if request else WRONGLY_CARRIED, words in prompt, message
