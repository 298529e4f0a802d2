"""Recall on LoCoMo, BEAM and HotpotQA, beside cosine alone and with each group of signals left out."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.errors import InputError
from casenote.files.readers.locomo import read_questions
from casenote.files.reading import read_rows
from casenote.files.source import decode_text
from casenote.memory import Memory
from casenote.search.searching import search
from casenote.search.signals import SIGNALS
from casenote.store.filters import Filters
from casenote.store.values import new_id

SIGNAL_GROUPS = (*dict.fromkeys(name.partition(".")[0] for name in SIGNALS), "links")
_TRAINING_CONVERSATIONS = 5
_TRAINING_CHATS = 6
_CALIBRATION_BINS = 10
BEAM_KINDS = {
    "information_extraction": "extraction",
    "knowledge_update": "update",
    "contradiction_resolution": "contradiction",
    "temporal_reasoning": "temporal",
    "multi_session_reasoning": "multi-session",
    "preference_following": "preference",
    "instruction_following": "instruction",
}
_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

Progress = Callable[[int, int], object]


@dataclass(frozen=True, slots=True)
class Question:
    """`subsets` names each part of the report that the question counts towards. With `fit`, it is for training."""

    text: str
    evidence: frozenset[str]
    subsets: tuple[str, ...]
    fit: bool


@dataclass(frozen=True, slots=True)
class Corpus:
    """The notes of one scope, and the questions asked of them."""

    notes: list[dict[str, Any]]
    questions: list[Question]


@dataclass(frozen=True, slots=True)
class RecallReport:
    """`recall` is by method and then by subset. `calibration_error` is that of the hits' relevance, by subset."""

    k: int
    questions: dict[str, int]
    recall: dict[str, dict[str, float]]
    calibration_error: dict[str, float]


def read_locomo(path: Path) -> list[Corpus]:
    file = path / "locomo10.json" if path.is_dir() else path
    questions = [q for q in read_questions(file) if q.category in _CATEGORIES and q.evidence]
    turns = defaultdict(list)
    for row in read_rows(file):
        turns[row.scope].append(row.fields)
    corpora = []
    for position, (scope, own) in enumerate(turns.items()):
        fit = position < _TRAINING_CONVERSATIONS
        part = "first five" if fit else "last five"
        asked = [
            Question(q.text, frozenset(q.evidence), (part, "all", _CATEGORIES[q.category]), fit)
            for q in questions
            if q.scope == scope
        ]
        corpora.append(Corpus(own, asked))
    return corpora


def read_hotpotqa(folder: Path) -> list[Corpus]:
    folder = folder.parent if folder.is_file() else folder
    try:
        corpus, entries = (_read_json(folder / name) for name in ("corpus.json", "questions.json"))
        paragraphs: list[dict[str, object]] = [
            {"id": title, "text": f"{title}\n{''.join(sentences)}"} for title, sentences in corpus.items()
        ]
        questions = [
            Question(
                entry["question"],
                frozenset(title for title, _ in entry["supporting_facts"]),
                ("all", "first half" if position < len(entries) / 2 else "second half"),
                position < len(entries) / 2,
            )
            for position, entry in enumerate(entries)
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder} must hold HotpotQA's corpus.json and questions.json ({error})") from None
    return [Corpus(paragraphs, questions)]


def read_beam(folder: Path) -> list[Corpus]:
    try:
        chats = sorted((one for one in folder.iterdir() if one.name.isdecimal()), key=lambda one: int(one.name))
        return [_beam_chat(chat) for chat in chats]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder} must hold BEAM's 1/chat.json and 1/probing_questions.json ({error})") from None


def _beam_chat(folder: Path) -> Corpus:
    batches, kinds = (_read_json(folder / name) for name in ("chat.json", "probing_questions.json"))
    corpus, time = Corpus([], []), None
    for batch in batches:
        for message in (message for turn in batch["turns"] for message in turn):
            if anchor := message.get("time_anchor"):
                time = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
            if text := message["content"].partition("->->")[0].strip():
                turn = {"author": message["role"], "thread": str(batch["batch_number"]), "time": time}
                corpus.notes.append({"id": str(message["id"]), "text": text, **turn})
    fit = int(folder.name) <= _TRAINING_CHATS
    subsets = ("chats 1-6" if fit else "chats 7-10", "all")
    for kind, name in BEAM_KINDS.items():
        for entry in kinds.get(kind, ()):
            if evidence := frozenset(_leaves(entry.get("source_chat_ids", []))):
                corpus.questions.append(Question(entry["question"], evidence, (*subsets, name), fit))
    return corpus


def _leaves(nested: object) -> list[str]:
    if isinstance(nested, dict | list):
        return [leaf for inner in (nested.values() if isinstance(nested, dict) else nested) for leaf in _leaves(inner)]
    return [str(nested)]


def _read_json(file: Path) -> Any:
    return json.loads(decode_text(file.read_bytes(), file.name))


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
    chances: defaultdict[str, list[tuple[float, bool]]] = defaultdict(list)
    done, total = 0, sum(len(corpus.questions) for corpus in corpora)
    if not total:
        raise InputError("the data has no question with evidence")
    for corpus in corpora:
        with filled_scope(store, corpus) as memory:
            scoped = context.scoped(memory.scope)
            baseline = _Cosine(scoped, corpus)
            for question in corpus.questions:
                hits = memory.search(question.text, k)
                for subset in question.subsets:
                    chances[subset] += [(hit.relevance, hit.note.id in question.evidence) for hit in hits]
                others = _other_answers(scoped, baseline, question.text, k, ablations)
                for method, ids in [("casenote", [hit.note.id for hit in hits]), *others]:
                    share = len(question.evidence.intersection(ids)) / len(question.evidence)
                    for subset in question.subsets:
                        shares[method][subset].append(share)
                done += 1
                progress(done, total)
    return RecallReport(
        k,
        {subset: len(values) for subset, values in shares["casenote"].items()},
        {method: {subset: fmean(values) for subset, values in own.items()} for method, own in shares.items()},
        {subset: calibration_error(own) for subset, own in chances.items()},
    )


def calibration_error(chances: Sequence[tuple[float, bool]]) -> float:
    """The mean gap between a stated chance and how often it came true, in bins of equal width."""
    stated, true = np.array(chances).T
    bins = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, stated - true)).sum() / len(chances))


def _other_answers(
    context: Context, baseline: "_Cosine", text: str, k: int, ablations: bool
) -> Iterator[tuple[str, list[str]]]:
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
