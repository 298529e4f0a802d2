"""Go once round the loop of messages, recall and feedback, and search the sample."""

from collections.abc import Iterator
from dataclasses import dataclass

from casenote.memory import Memory
from casenote.records.cases import Case, Recall
from casenote.records.notes import Hit, Note
from casenote.records.upkeep import Proposal

_CHATS = {
    "2026-06-16": (
        ("user", "I drive the blue van. Always give me times in the 24-hour clock."),
        ("assistant", "Got it, thanks."),
    ),
    "2026-07-02": (("user", "I drive the red van now."), ("assistant", "Noted.")),
}
_ASKED = "Which van do I drive?"
_MIN_RELEVANCE = 0.05
_QUESTIONS = {
    "A fact that changed": "When does the mail ferry leave?",
    "An answer two notes away": "Who do I call to repair a cold box?",
    "Who said it, and when": "What did Kofi do for fun in May?",
}
_HITS = 2
_TASK = "Deliver a crate to Little Marrow this afternoon"
_PLAN = ("Load the van", "Drive over the causeway")
_LESSON = "The road was under water: read the tide table first"
_NEXT_TASK = "Drive the groceries over to Little Marrow"
_LABEL_TASK = "Redirect parcel {} to a new address"
_LABEL_TRIES = {"Print a new label": (1, 1, 1, 0, 1, 1), "Write over the old label": (0, 1, 0, 0)}


@dataclass(frozen=True, slots=True)
class Search:
    title: str
    query: str
    hits: list[Hit]


@dataclass(frozen=True, slots=True)
class Round:
    task: str
    recall: Recall


@dataclass(frozen=True, slots=True)
class Tour:
    notes: int
    cases: int
    searches: list[Search]
    proposals: list[Proposal]
    before: Round
    feedback: Case | None
    after: Round
    pooled: Round
    remembered: list[Note]
    asked: Round


def take_tour(memory: Memory) -> Tour:
    notes, cases = memory.count(), len(memory.cases())
    searches = [Search(title, query, memory.search(query, _HITS)) for title, query in _QUESTIONS.items()]
    remembered, asked = add_chats(memory), _round(memory, _ASKED)
    before = _round(memory, _TASK)
    case = memory.feedback(before.recall.id, reward=0, plan=_PLAN, lesson=_LESSON)
    after, proposals = _round(memory, _NEXT_TASK), memory.tidy()
    add_label_tries(memory)
    pooled = _round(memory, _LABEL_TASK.format(7990))
    return Tour(notes, cases, searches, proposals, before, case, after, pooled, remembered, asked)


def add_chats(memory: Memory) -> list[Note]:
    """A driver's two talks with the assistant: a standing instruction, and a fact that changes."""
    return [note for day, turns in _CHATS.items() for note in memory.add_messages(turns, thread=day, time=day)]


def add_label_tries(memory: Memory) -> None:
    """Two plans, each tried on several parcels."""
    tries = ((plan, reward) for plan, rewards in _LABEL_TRIES.items() for reward in rewards)
    for number, (plan, reward) in enumerate(tries):
        memory.add_case(_LABEL_TASK.format(7810 + 13 * number), plan, reward)


def tour_lines(tour: Tour) -> Iterator[str]:
    yield f"A throwaway store holds {tour.notes} notes and {tour.cases} cases of Puffin Post, a made-up parcel service."
    for part in (*_loop_parts(tour), *_search_parts(tour)):
        yield ""
        yield part[0]
        yield from (f"  {line}" for line in part[1:])
    yield ""
    yield "Look inside with `casenote demo --serve`, or start your own with `casenote add TEXT`."


def _round(memory: Memory, task: str) -> Round:
    return Round(task, memory.recall(task, min_relevance=_MIN_RELEVANCE))


def _loop_parts(tour: Tour) -> Iterator[list[str]]:
    """Each is a heading and its lines."""
    said = [f"{day} {role}: {text}" for day, turns in _CHATS.items() for role, text in turns]
    yield [f"Messages in: add_messages finds {len(tour.remembered)} of these {len(said)} worth keeping", *said]
    yield [
        f'A prompt out: recall "{tour.asked.task}", with min_relevance {_MIN_RELEVANCE}',
        *tour.asked.recall.prompt.splitlines(),
    ]
    yield [
        f'Feedback back: "{tour.before.task}" goes badly, so its recall gets reward 0',
        f"plan: {'; '.join(_PLAN)}",
        f"lesson: {_LESSON}",
    ]
    yield [
        f'The next task gets that lesson in its prompt: recall "{tour.after.task}"',
        *tour.after.recall.prompt.splitlines(),
    ]
    advised = [plan for plan in tour.pooled.recall.plans if plan.advice]
    yield [
        f'Tries on ten other parcels pool into two plans: recall "{tour.pooled.task}"',
        *(f"{plan.advice}: {'; '.join(plan.plan)} (worked {plan.wins} of {plan.tries})" for plan in advised),
    ]


def _search_parts(tour: Tour) -> Iterator[list[str]]:
    for search in tour.searches:
        lines = [f'{search.title}: search "{search.query}"']
        for position, hit in enumerate(search.hits, 1):
            lines += [
                f"{position}. {hit.note.text} ({hit.note.author}, {hit.note.time:%Y-%m-%d})",
                f"   why: {hit.why}",
            ]
        yield lines
    lines = ["Said twice: tidy proposes"]
    for proposal in tour.proposals:
        into = f" into {proposal.keep}" if proposal.keep else ""
        lines.append(f"{proposal.kind} {', '.join(proposal.ids)}{into}: {proposal.reason}")
    yield lines
