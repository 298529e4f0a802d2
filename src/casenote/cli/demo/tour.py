"""Search the sample, then go once round the loop of recall and feedback."""

from collections.abc import Iterator
from dataclasses import dataclass

from casenote.memory import Memory
from casenote.records.cases import Case, Recall
from casenote.records.notes import Hit
from casenote.records.upkeep import Proposal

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


def take_tour(memory: Memory) -> Tour:
    notes, cases = memory.count(), len(memory.cases())
    searches = [Search(title, query, memory.search(query, _HITS)) for title, query in _QUESTIONS.items()]
    before = memory.recall(_TASK, k=1)
    case = memory.feedback(before.id, reward=0, plan=_PLAN, lesson=_LESSON)
    after = memory.recall(_NEXT_TASK, k=1)
    proposals, task = memory.tidy(), _LABEL_TASK.format(7990)
    add_label_tries(memory)
    pooled = Round(task, memory.recall(task))
    return Tour(notes, cases, searches, proposals, Round(_TASK, before), case, Round(_NEXT_TASK, after), pooled)


def add_label_tries(memory: Memory) -> None:
    """Two plans, each tried on several parcels."""
    tries = ((plan, reward) for plan, rewards in _LABEL_TRIES.items() for reward in rewards)
    for number, (plan, reward) in enumerate(tries):
        memory.add_case(_LABEL_TASK.format(7810 + 13 * number), plan, reward)


def tour_lines(tour: Tour) -> Iterator[str]:
    yield f"A throwaway store holds {tour.notes} notes and {tour.cases} cases of Puffin Post, a made-up parcel service."
    for search in tour.searches:
        yield ""
        yield f'{search.title}: search "{search.query}"'
        for position, hit in enumerate(search.hits, 1):
            yield f"  {position}. {hit.note.text} ({hit.note.author}, {hit.note.time:%Y-%m-%d})"
            yield f"     why: {hit.why}"
    yield ""
    yield "Said twice: tidy proposes"
    for proposal in tour.proposals:
        into = f" into {proposal.keep}" if proposal.keep else ""
        yield f"  {proposal.kind} {', '.join(proposal.ids)}{into}: {proposal.reason}"
    yield ""
    yield f'Before a task: recall "{tour.before.task}"'
    yield from _recall_lines(tour.before.recall)
    yield ""
    yield "It goes badly: feedback with reward 0"
    yield f"  plan: {'; '.join(_PLAN)}"
    yield f"  lesson: {_LESSON}"
    yield ""
    yield f'The next task gets that lesson in its prompt: recall "{tour.after.task}"'
    yield from (f"  {line}" for line in tour.after.recall.prompt.splitlines())
    yield ""
    yield f'Tries on ten other parcels pool into two plans: recall "{tour.pooled.task}"'
    for plan in tour.pooled.recall.plans:
        if plan.advice:
            yield f"  {plan.advice}: {'; '.join(plan.plan)} (worked {plan.wins} of {plan.tries})"
    yield ""
    yield "Look inside with `casenote demo --serve`, or start your own with `casenote add TEXT`."


def _recall_lines(recall: Recall) -> Iterator[str]:
    yield from (f"  note: {note.text}" for note in recall.notes)
    for label, cases in (("imitate", recall.imitate), ("avoid", recall.avoid)):
        yield from (f"  {label}: {case.task}: {'; '.join(case.plan)}" for case in cases)
