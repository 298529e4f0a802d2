"""A model rewrites what the user said as facts that stand alone. This loads pydantic."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated, Self

from pydantic import BaseModel, Field

from casenote.context import Context
from casenote.jobs.job import Job
from casenote.llm import Message, Model, require_model
from casenote.llm.structured import Structured, ask_structured
from casenote.llm.text import one_line
from casenote.notes.editing import Editor, Prepared, prepare
from casenote.search.english import NUMBERS, WEEKDAYS
from casenote.search.terms import text_terms
from casenote.store import labels, notes, queue
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.revisions import Origin

_TURNS = 6
_TURN_CHARS = 800
_EARLIER_CHARS = 130
_FACT_CHARS = 240
_FACTS_PER_TURN = 3
_TOKENS_PER_FACT = 36
_GROUNDED = 0.65  # share of a fact's terms that must come from the turns
_PROMPT = (
    Message(
        "system",
        "List the lasting facts in the user's numbered turns, one short sentence each. Replace he, she, it and there "
        "by what they mean. Keep dates. Skip questions, requests and small talk. Add nothing.",
    ),
    Message("user", "1. Ida is my niece. What is a haiku?\n2. Thanks!\n3. She starts at Yale on 2024-09-02."),
    Message(
        "assistant",
        '{"facts":[{"turn":1,"fact":"Ida is the user\'s niece."},'
        '{"turn":3,"fact":"Ida starts at Yale on 2024-09-02."}]}',
    ),
)
_FRAME = frozenset(text_terms("user name named called cannot"))
_DAYS_AHEAD = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_RELATIVE_DAY = re.compile(
    rf"\b(?:(?P<named>{'|'.join(_DAYS_AHEAD)})|(?P<which>next|last|this) (?P<weekday>{'|'.join(WEEKDAYS)})"
    rf"|(?P<ahead>in )?(?P<count>\d{{1,3}}|{'|'.join(NUMBERS)}) (?P<unit>day|week)s?(?P<ago> ago)?)\b(?!')",
    re.IGNORECASE | re.ASCII,
)


class Fact(BaseModel):
    turn: int
    fact: str


class Facts(BaseModel):
    facts: Annotated[list[Fact], Field(json_schema_extra={"maxItems": 2 * _TURNS})]


class Extraction(Job):
    size = _TURNS
    _found: dict[str, tuple[tuple[str, ...], Origin]]
    _prepared: Prepared

    def __init__(self, context: Context, turns: list[StoredNote], earlier: StoredNote | None) -> None:
        self.ids = [turn.id for turn in turns]
        self._context, self._turns = context, turns
        zone = context.settings.timezone
        self._shown = {t.id: with_dates(one_line(t.text, _TURN_CHARS), t.time.astimezone(zone).date()) for t in turns}
        self._earlier = {earlier.id: one_line(earlier.text, _EARLIER_CHARS)} if earlier else {}

    @classmethod
    def queue_backlog(cls, transaction: Transaction) -> None:
        queue.put_unqueued(transaction, queue.EXTRACT, labels.field_label("role", "user"))

    @classmethod
    def read(cls, context: Context, items: Sequence[queue.Item]) -> Self | None:
        with context.read() as transaction:
            found = notes.by_id(transaction, [item.id for item in items]).values()
            turns = sorted((n for n in found if n.fields.role == "user" and not n.fields.retired), key=lambda n: n.seq)
            if not turns:
                return None
            # "She" must not be taken for someone in another conversation.
            first = turns[0]
            turns = [turn for turn in turns if turn.fields.thread == first.fields.thread]
            before = notes.by_seq(transaction, list(range(first.seq - 2 * _TURNS, first.seq))).values()
        own = [note for note in before if (note.fields.thread, note.fields.role) == (first.fields.thread, "user")]
        return cls(context, turns, max(own, key=lambda note: note.seq, default=None))

    def ask(self, model: Model) -> Structured[Facts]:
        lines = [f"Earlier: {text}" for text in self._earlier.values()]
        lines += [f"{number}. {text}" for number, text in enumerate(self._shown.values(), 1)]
        most = _TOKENS_PER_FACT * min(_FACTS_PER_TURN * len(self._turns) + 2, 2 * _TURNS + 1)
        return ask_structured(model, [*_PROMPT, Message("user", "\n".join(lines))], Facts, max_tokens=most)

    def prepare(self, reply: Facts) -> None:
        terms = {one: set(text_terms(text)) for one, text in (self._earlier | self._shown).items()}
        facts: dict[str, dict[str, set[str]]] = {one: {} for one in self.ids}
        for proposed in reply.facts:
            text = one_line(proposed.fact, _FACT_CHARS)
            if (source := self._source(text, proposed.turn, terms)) and len(facts[source]) < _FACTS_PER_TURN:
                borrowed = set(text_terms(text)) - terms[source] - _FRAME
                facts[source][text] = {one for one, own in terms.items() if own & borrowed}
        actor = one_line(require_model(self._context.model).name)
        self._found = {
            one: (tuple(own), Origin("extract", actor, sources=tuple(sorted(set().union(*own.values())))))
            for one, own in facts.items()
            if own
        }
        upcoming = [replace(turn.fields, facts=self._found[turn.id][0]) for turn in self._turns if facts[turn.id]]
        self._prepared = prepare(self._context, upcoming, link=False)

    def commit(self, transaction: Transaction) -> bool:
        stored = notes.by_id(transaction, [*self._earlier, *self.ids])
        if len(stored) < len(self._earlier) + len(self.ids):
            return False
        with Editor(transaction, self._prepared) as editor:
            for one, (facts, origin) in self._found.items():
                editor.revise(stored[one], replace(stored[one].fields, facts=facts), origin)
        return True

    def quoted_in(self, transaction: Transaction, error: str) -> Sequence[str] | None:
        shown = [*self._earlier, *self.ids]
        return shown if len(notes.seqs_of(transaction, shown)) == len(shown) else None

    def _source(self, fact: str, cited: int, terms: dict[str, set[int]]) -> str | None:
        """The turn that a fact comes from, which a small model often miscounts. None if no turn bears it out."""
        own, known = set(text_terms(fact)) - _FRAME, set().union(*terms.values())
        # Names and numbers are what must never be made up.
        exact = set(text_terms(" ".join(re.findall(r"\b[A-Z\d]\w*", fact)))) - _FRAME
        if fact.endswith("?") or not own or not exact <= known or len(own & known) < _GROUNDED * len(own):
            return None
        shared = {one: len(own & terms[one]) + (number == cited) / 2 for number, one in enumerate(self.ids, 1)}
        source = max(shared, key=shared.__getitem__)
        retold = any(len(own & terms[one]) > shared[source] for one in self._earlier)
        return source if shared[source] >= 1 and not retold else None


def with_dates(text: str, today: date) -> str:
    """ "Next Friday" and its like as dates, since a small model cannot count days."""

    def dated(match: re.Match[str]) -> str:
        if match["named"]:
            days = _DAYS_AHEAD[match["named"].lower()]
        elif match["weekday"]:
            days = (WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7
            days = {"next": days or 7, "this": days, "last": days - 7}[match["which"].lower()]
        elif bool(match["ahead"]) == bool(match["ago"]):
            return match[0]
        else:
            count = int(match["count"]) if match["count"].isdigit() else NUMBERS.index(match["count"].lower()) + 1
            days = count * (7 if match["unit"].lower() == "week" else 1) * (1 if match["ahead"] else -1)
        try:
            return f"on {today + timedelta(days)}"
        except OverflowError:
            return match[0]

    return _RELATIVE_DAY.sub(dated, text)
