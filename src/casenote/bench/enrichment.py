"""Measure what a model's enrichment costs, and what it does to search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from casenote.bench.changed_facts import CHANGES, NON_CHANGES
from casenote.bench.recording import RecordedModel
from casenote.context import Context
from casenote.errors import InputError, ModelError
from casenote.files.readers.locomo import Question, read_questions
from casenote.files.reading import read_rows
from casenote.memory import Memory
from casenote.records.notes import SUPERSEDES
from casenote.store import queue

_DEPTHS = (1, 5, 10)

Progress = Callable[[int, int], object]


@dataclass(frozen=True, slots=True)
class Cost:
    """`claimed` counts the replies that proposed a supersession, before code checked it."""

    notes: int
    valid: int
    valid_at_first_try: int
    input_tokens_per_note: float
    output_tokens_per_note: float
    longest_prompt_chars: int
    claimed: int


@dataclass(frozen=True, slots=True)
class TurnsResult:
    """`superseded` holds the older and the newer text. Recall is by depth, over the questions that the turns answer."""

    conversation: str
    cost: Cost
    links: int
    neighbour_updates: int
    superseded: list[tuple[str, str]]
    questions: int
    recall_before: dict[int, float]
    recall_after: dict[int, float]


@dataclass(frozen=True, slots=True)
class FactsResult:
    cost: Cost
    changes: int
    found: int
    non_changes: int
    wrong: list[tuple[str, str]]


def measure_turns(
    memory: Memory, model: RecordedModel, data: Path, conversation: str | None, turns: int, progress: Progress
) -> TurnsResult:
    """Enrich the first turns of one LoCoMo conversation: by default, the last one. `memory` must use `model`."""
    asked = read_questions(data)
    rows = list(read_rows(data))
    scopes = list(dict.fromkeys(row.scope for row in rows if row.scope))
    scope = conversation or "".join(scopes[-1:])
    if scope not in scopes:
        raise InputError(f"{data} has no conversation {scope!r}; it has {', '.join(scopes)}")
    ids = {note.id for note in memory.add_many([row.fields for row in rows if row.scope == scope][:turns])}
    questions = [q for q in asked if q.scope == scope and q.category <= 4 and q.evidence and ids >= set(q.evidence)]
    before = _recall(memory, questions)
    cost = _enrich(memory, model, progress)
    evolved = [step for note_id in ids for step in memory.history(note_id) if step.action == "evolve"]
    links = sum("link" in step.changes for step in evolved)
    after = _recall(memory, questions)
    return TurnsResult(scope, cost, links, len(evolved) - links, _superseded(memory), len(questions), before, after)


def measure_facts(memory: Memory, context: Context, model: RecordedModel, progress: Progress) -> FactsResult:
    """All the first facts share one scope, so each second fact is shown its own and four others."""
    pairs = [*CHANGES, *NON_CHANGES]
    olds = memory.add_many([{"text": old, "author": "Sam", "time": "2026-01-10"} for old, _ in pairs])
    memory.add_many([{"text": new, "author": "Sam", "time": "2026-06-10"} for _, new in pairs])
    with context.write() as transaction:
        # Only the second facts matter.
        queue.put(transaction, queue.ENRICH, dict.fromkeys((note.id for note in olds), 0), "done")
    cost = _enrich(memory, model, progress)
    superseded = _superseded(memory)
    wrong = [pair for pair in superseded if pair not in CHANGES]
    return FactsResult(cost, len(CHANGES), len(superseded) - len(wrong), len(NON_CHANGES), wrong)


def _enrich(memory: Memory, model: RecordedModel, progress: Progress) -> Cost:
    first = len(model.exchanges)
    report = memory.enrich(workers=1, progress=progress)
    tried = report.enriched + report.failed
    exchanges = model.exchanges[first:]
    prompts = [messages for messages, _ in exchanges if "NEW note: " in messages[-1].text]
    if len(prompts) < tried:
        raise ModelError(list(report.errors.values())[-1])
    return Cost(
        notes=tried,
        valid=report.enriched,
        valid_at_first_try=tried - (len(exchanges) - len(prompts)),
        input_tokens_per_note=report.input_tokens / tried,
        output_tokens_per_note=report.output_tokens / tried,
        longest_prompt_chars=max(sum(len(message.text) for message in messages) for messages in prompts),
        claimed=sum(f'"{SUPERSEDES}"' in reply.text for _, reply in exchanges),
    )


def _superseded(memory: Memory) -> list[tuple[str, str]]:
    stored = {note.id: note for note in memory.list()}
    return [
        (note.text, stored[link.target].text)
        for note in stored.values()
        for link in note.links
        if link.kind == SUPERSEDES and link.incoming
    ]


def _recall(memory: Memory, questions: Sequence[Question]) -> dict[int, float]:
    def share(question: Question, k: int) -> float:
        return len({hit.note.id for hit in memory.search(question.text, k)} & set(question.evidence)) / len(
            question.evidence
        )

    return {k: fmean(share(question, k) for question in questions) for k in _DEPTHS if questions}
