"""Recall on LoCoMo and HotpotQA, beside cosine alone and with each group of signals left out."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.errors import InputError
from casenote.files import read_rows
from casenote.files.readers.locomo import read_questions
from casenote.files.source import decode_text
from casenote.memory import Memory
from casenote.search.searching import search
from casenote.store.filters import Filters
from casenote.store.values import new_id

SIGNAL_GROUPS = (
    "meaning", "terms", "words", "literal", "subject", "author", "date", "answer", "thread", "wording", "links",
)  # fmt: skip
TRAINING_CONVERSATIONS = 5
_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

Progress = Callable[[int, int], object]


@dataclass(frozen=True, slots=True)
class Question:
    """`subsets` names each part of the report that the question counts towards."""

    text: str
    evidence: frozenset[str]
    subsets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Corpus:
    """The notes of one scope, and the questions asked of them."""

    notes: list[dict[str, object]]
    questions: list[Question]


@dataclass(frozen=True, slots=True)
class RecallReport:
    """`recall` is by method and then by subset."""

    k: int
    questions: dict[str, int]
    recall: dict[str, dict[str, float]]


def read_locomo(path: Path) -> list[Corpus]:
    file = path / "locomo10.json" if path.is_dir() else path
    questions = [q for q in read_questions(file) if q.category in _CATEGORIES and q.evidence]
    turns = defaultdict(list)
    for row in read_rows(file):
        turns[row.scope].append(row.fields)
    corpora = []
    for position, (scope, own) in enumerate(turns.items()):
        part = "first five" if position < TRAINING_CONVERSATIONS else "last five"
        asked = [
            Question(q.text, frozenset(q.evidence), (part, "all", _CATEGORIES[q.category]))
            for q in questions
            if q.scope == scope
        ]
        corpora.append(Corpus(own, asked))
    return corpora


def read_hotpotqa(folder: Path) -> list[Corpus]:
    folder = folder.parent if folder.is_file() else folder
    try:
        corpus, entries = (
            json.loads(decode_text((folder / name).read_bytes(), name)) for name in ("corpus.json", "questions.json")
        )
        paragraphs: list[dict[str, object]] = [
            {"id": title, "text": f"{title}\n{''.join(sentences)}"} for title, sentences in corpus.items()
        ]
        questions = [
            Question(
                entry["question"],
                frozenset(title for title, _ in entry["supporting_facts"]),
                ("all", "first half" if position < len(entries) / 2 else "second half"),
            )
            for position, entry in enumerate(entries)
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder} must hold HotpotQA's corpus.json and questions.json ({error})") from None
    return [Corpus(paragraphs, questions)]


@contextmanager
def filled_scope(store: Memory, corpus: Corpus) -> Iterator[Memory]:
    memory = store.scoped(f"bench-{new_id()}")
    try:
        memory.add_many(corpus.notes)
        yield memory
    finally:
        memory.delete_scope()


def measure_recall(
    store: Memory, context: Context, corpora: Sequence[Corpus], k: int, *, ablations: bool, progress: Progress
) -> RecallReport:
    """`context` is the one that `store` was opened on."""
    shares: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    done, total = 0, sum(len(corpus.questions) for corpus in corpora)
    if not total:
        raise InputError("the data has no question with evidence")
    for corpus in corpora:
        with filled_scope(store, corpus) as memory:
            scoped = context.scoped(memory.scope)
            baseline = _Cosine(scoped, corpus)
            for question in corpus.questions:
                for method, ids in _answers(memory, scoped, baseline, question.text, k, ablations):
                    share = len(question.evidence.intersection(ids)) / len(question.evidence)
                    for subset in question.subsets:
                        shares[method][subset].append(share)
                done += 1
                progress(done, total)
    return RecallReport(
        k,
        {subset: len(values) for subset, values in shares["casenote"].items()},
        {method: {subset: fmean(values) for subset, values in own.items()} for method, own in shares.items()},
    )


def _answers(
    memory: Memory, context: Context, baseline: "_Cosine", text: str, k: int, ablations: bool
) -> Iterator[tuple[str, list[str]]]:
    yield "casenote", [hit.note.id for hit in memory.search(text, k)]
    encoding = context.encode([text])[0]
    yield "cosine alone", baseline.nearest(encoding, k)
    for group in SIGNAL_GROUPS if ablations else ():
        hits = search(context, text, k, Filters(), count=False, encoding=encoding, without=[group])
        yield f"without {group}", [hit.note.id for hit in hits]


class _Cosine:
    """What a plain vector store does: one vector for each note, its author's name first, and an exact scan."""

    def __init__(self, context: Context, corpus: Corpus) -> None:
        self._ids = [str(note["id"]) for note in corpus.notes]
        texts = [": ".join(str(note[part]) for part in ("author", "text") if part in note) for note in corpus.notes]
        self._vectors = np.array([encoding.vector for encoding in context.encode(texts)])

    def nearest(self, encoding: Encoding, k: int) -> list[str]:
        return [self._ids[position] for position in np.argsort(-self._vectors @ encoding.vector)[:k]]
