"""Whether a recall knows when it has no answer, on small stores that ship with the package."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from casenote.bench.recall import Corpus, Progress, Question, calibration_error, filled_scope
from casenote.memory import Memory

_STORES = Path(__file__).with_name("data") / "questions.txt"
_ROLES = {"u": "user", "a": "assistant"}
_HITS = 5


@dataclass(frozen=True, slots=True)
class RelevanceReport:
    """`first` and `kept` are shares of the answerable queries, and `silent` of those about something never said.

    `others` is the mean number of notes that are recalled beside the evidence.
    """

    answerable: int
    first: float
    kept: float
    others: float
    never_said: int
    silent: float
    calibration_error: float


def read_small_stores() -> list[Corpus]:
    """Each question's one subset is its store's kind and split, as in "personal test"."""
    corpora = []
    for store in _STORES.read_text("utf-8").split("\n= ")[1:]:
        subset, *lines = store.strip().splitlines()
        corpus = Corpus([], [])
        for mark, text in (line.split(" ", 1) for line in lines):
            if mark in "?!":
                evidence = [str(len(corpus.notes) - 1)] if mark == "?" else []
                corpus.questions.append(Question(text, frozenset(evidence), (subset,), subset.endswith("fit")))
            else:
                turn = {"role": _ROLES[mark], "thread": "chat"} if mark in _ROLES else {}
                corpus.notes.append({"id": str(len(corpus.notes)), "text": text, **turn})
        corpora.append(corpus)
    return corpora


def measure_relevance(store: Memory, corpora: list[Corpus], progress: Progress) -> dict[str, RelevanceReport]:
    first, kept, others, silent = (defaultdict[str, list[int]](list) for _ in range(4))
    chances: defaultdict[str, list[tuple[float, bool]]] = defaultdict(list)
    for done, corpus in enumerate(corpora, 1):
        with filled_scope(store, corpus) as memory:
            for question in corpus.questions:
                [subset], hits = question.subsets, memory.search(question.text, _HITS)
                recalled = {note.id for note in memory.recall(question.text, log=False).notes}
                chances[subset] += [(hit.relevance, hit.note.id in question.evidence) for hit in hits]
                if question.evidence:
                    first[subset].append(hits[0].note.id in question.evidence)
                    kept[subset].append(question.evidence <= recalled)
                    others[subset].append(len(recalled - question.evidence))
                else:
                    silent[subset].append(not recalled)
        progress(done, len(corpora))
    return {
        subset: RelevanceReport(
            len(kept[subset]),
            fmean(first[subset]),
            fmean(kept[subset]),
            fmean(others[subset]),
            len(silent[subset]),
            fmean(silent[subset]),
            calibration_error(own),
        )
        for subset, own in chances.items()
    }
