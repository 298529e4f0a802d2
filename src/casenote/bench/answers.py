"""Score a model's answers to LoCoMo's questions, from what search finds: F1 and BLEU-1 by category."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from casenote.errors import InputError, ModelError
from casenote.files.readers.locomo import Question, read_questions
from casenote.files.reading import read_rows
from casenote.llm import BadReplyError, Message, Model, Reply, call_model
from casenote.llm.text import one_line
from casenote.memory import Memory

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_NOTE_CHARS = 600
_MAX_TOKENS = 60
_INSTRUCTION = (
    "Answer the question from the dated notes, in as few of their own words as you can. No full sentence. "
    "If it asks when, work out the date from the note's date."
)


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    category: str
    expected: str
    given: str
    f1: float
    bleu1: float
    tokens: int


@dataclass(frozen=True, slots=True)
class Score:
    category: str
    questions: int
    f1: float
    bleu1: float
    tokens_per_question: float


def f1(given: str, expected: str) -> float:
    """The harmonic mean of precision and recall, over sets of words, as A-MEM's evaluation counts it."""
    ours, theirs = (set(re.findall(r"[^\s.,!?]+", text.lower())) for text in (given, expected))
    shared = len(ours & theirs)
    return 2 * shared / (len(ours) + len(theirs)) if shared else 0.0


def bleu1(given: str, expected: str) -> float:
    """Clipped precision of words and punctuation, with BLEU's penalty for an answer that is too short."""
    ours, theirs = (Counter(re.findall(r"\w+(?:-\w+)*|'\w+|[^\w\s]", text.lower())) for text in (given, expected))
    shared = (ours & theirs).total()
    return shared / ours.total() * math.exp(min(0, 1 - theirs.total() / ours.total())) if shared else 0.0


def choose_questions(data: Path, conversations: Sequence[str], sample: int | None) -> list[Question]:
    """Those of categories 1 to 4. A sample takes from each in turn, and is the same on every run."""
    questions = [q for q in read_questions(data) if q.category in CATEGORIES and q.answer is not None]
    scopes = list(dict.fromkeys(question.scope for question in questions))
    if unknown := [name for name in conversations if name not in scopes]:
        raise InputError(f"{data} has no conversation {unknown[0]!r}; it has {', '.join(scopes)}")
    if not questions:
        raise InputError(f"{data} has no questions with answers")
    questions = [question for question in questions if question.scope in (conversations or scopes)]
    if sample is None:
        return questions
    random.Random(0).shuffle(questions)
    groups = ([question for question in questions if question.category == category] for category in CATEGORIES)
    turns = sorted((pair for group in groups for pair in enumerate(group)), key=lambda pair: pair[0])
    return [question for _, question in turns[:sample]]


def load_conversations(memory: Memory, data: Path, questions: Sequence[Question], *, enrich: bool) -> None:
    rows = read_rows(data)
    for scope in dict.fromkeys(question.scope for question in questions):
        own = memory.scoped(scope)
        own.add_many([row.fields for row in rows if row.scope == scope])
        # One at a time, so that the prompts are the same on every run and recorded replies fit them.
        if enrich and (report := own.enrich(workers=1)).remaining > report.failed:
            raise ModelError(list(report.errors.values())[-1])


def answer_all(
    memory: Memory, model: Model, questions: Sequence[Question], k: int, progress: Callable[[int, int], object]
) -> list[Answer]:
    answers = []
    for question in questions:
        reply = _ask(memory.scoped(question.scope), model, question.text, k)
        given, expected = reply.text.strip(), question.answer or ""
        marks = f1(given, expected), bleu1(given, expected)
        answers.append(
            Answer(question.text, CATEGORIES[question.category], expected, given, *marks, reply.usage.total_tokens)
        )
        progress(len(answers), len(questions))
    return answers


def scores(answers: Sequence[Answer]) -> list[Score]:
    groups = {name: [answer for answer in answers if answer.category == name] for name in CATEGORIES.values()}
    return [
        Score(name, len(own), fmean(a.f1 for a in own), fmean(a.bleu1 for a in own), fmean(a.tokens for a in own))
        for name, own in {**groups, "all": list(answers)}.items()
        if own
    ]


def _ask(memory: Memory, model: Model, question: str, k: int) -> Reply:
    found = sorted((hit.note for hit in memory.search(question, k)), key=lambda note: note.time)
    lines = "".join(f"[{note.time:%d %B %Y}] {note.author}: {one_line(note.text, _NOTE_CHARS)}\n" for note in found)
    messages = [Message("system", _INSTRUCTION), Message("user", f"{lines}\nQuestion: {question}\nShort answer:")]
    try:
        return call_model(model, messages, max_tokens=_MAX_TOKENS)
    except BadReplyError as error:
        return Reply(usage=error.usage)  # A refusal scores nothing; an outage stops the run.
