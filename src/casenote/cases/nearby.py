"""Read all that bears on a task: the cases near it, their tries, and how the agent has done without advice."""

from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from casenote.cases.fields import task_key
from casenote.cases.opposites import opposite_of
from casenote.cases.reading import stale_among, tallies
from casenote.cases.retriever import InUse, in_use
from casenote.context import Context
from casenote.records.cases import Lesson
from casenote.search.terms import as_array, text_terms
from casenote.store import blocks, cases, lessons, recalls
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.index import Floats, Index
from casenote.store.passages import PART_BITS, Corpus
from casenote.store.recalls import Judged

_NEAREST = 96
# Where tasks of one kind are more than that, the nearest are of any age. The latest of them must be heard too.
_CROWD, _CROWD_COSINE, _LATEST_OF_CROWD = 512, 0.55, 48
_SAME_TASK = 12
_MATCHING = 6
_RARE_DOC_FREQ = 50
_MAX_BLOCKED = 64
_REPEATS = 96  # tries beside each case's last
_JUDGED = 256
_MIN_REPEATED_WARNINGS, _MAX_REPEATED_SHARE = 2, 0.25


PastTry = tuple[str, int, float]  # its time, its case's position among the nearby ones, and its reward


@dataclass(frozen=True, slots=True)
class Nearby:
    """`cases` and `tries` come oldest first, and `wins` is by case. Each of `lessons` has its task's vector.

    `alone` are the latest outcomes, on any task, of recalls that advised no plan, by how many came since.
    """

    cases: list[StoredCase] = field(default_factory=list)
    tries: list[PastTry] = field(default_factory=list)
    wins: list[int] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)
    blocked: set[str] = field(default_factory=set)
    alone: dict[int, Judged] = field(default_factory=dict)
    has_feedback: bool = False
    heeds_warnings: bool = True
    lessons: list[tuple[Lesson, bytes]] = field(default_factory=list)
    retriever: InUse | None = None


def read_nearby(context: Context, task: str, vector: Floats, k: int, *, trained: bool, same_task: bool) -> Nearby:
    key, is_opposite = task_key(task), opposite_of(task)
    with context.index(Corpus.CASES) as (transaction, index):
        seqs = _candidates(transaction, index, task, vector, k, context.settings.case_similarity)
        if not seqs:
            return Nearby()
        blocked = [effect.id for effect in blocks.in_force(transaction, "case")]
        found = {case.seq: case for case in cases.by_seq(transaction, seqs)}
        found |= {case.seq: case for case in cases.by_id(transaction, blocked[:_MAX_BLOCKED]).values()}
        kept = [
            case
            for _, case in sorted(found.items())
            if not case.fields.merged_into and (same_task or case.task_key != key) and not is_opposite(case.fields.task)
        ]
        counted = tallies(transaction, kept, _REPEATS)
        judged = recalls.latest_judged(transaction, _JUDGED, context.embedding.embedder.name)
        warnings = [one.repeated for one in judged if one.repeated is not None]
        return Nearby(
            cases=kept,
            tries=_tries([tally.tries for tally in counted]),
            wins=[tally.wins for tally in counted],
            stale=stale_among(transaction, kept),
            blocked=set(blocked),
            alone={age: one for age, one in enumerate(judged) if len(one.vector) == len(vector)},
            has_feedback=bool(judged),
            heeds_warnings=sum(warnings) < max(_MIN_REPEATED_WARNINGS, _MAX_REPEATED_SHARE * len(warnings)),
            lessons=lessons.in_use(transaction, None if same_task else key),
            retriever=in_use(context, transaction) if trained else None,
        )


def _candidates(transaction: Transaction, index: Index, task: str, vector: Floats, k: int, least: float) -> list[int]:
    """Far cases are among them, since they tell which plans there are. With no near one, there are none."""
    own = cases.seqs_with_task(transaction, task_key(task), _SAME_TASK)
    wanted = max(_NEAREST, 3 * k)
    ids, cosines = index.nearest(vector, wanted)
    if not own and not (cosines >= least).any():
        return []
    if len(ids) == wanted and cosines[-1] >= _CROWD_COSINE:
        crowd, cosines = index.nearest(vector, _CROWD)
        ids = np.concatenate([ids, np.sort(crowd[cosines >= _CROWD_COSINE])[-_LATEST_OF_CROWD:]])
    if len(ids) >= wanted:
        # Rare words, such as an order number, mean little to an embedder.
        terms = as_array(set(text_terms(task)))
        doc_freq = index.statistics(terms).doc_freq
        if (rare := (doc_freq > 0) & (doc_freq <= _RARE_DOC_FREQ)).any():
            ids = np.concatenate([ids, index.matching(terms[rare], (1 / doc_freq[rare]).astype(np.float32), _MATCHING)])
    return list({*own, *(ids >> PART_BITS).tolist()})


def _tries(by_case: list[list[tuple[str, float]]]) -> list[PastTry]:
    lasts = [(own[-1][0], case, own[-1][1]) for case, own in enumerate(by_case)]
    repeats = [(time, case, reward) for case, own in enumerate(by_case) for time, reward in own[:-1]]
    return sorted([*sorted(repeats)[-_REPEATS:], *lasts], key=itemgetter(0))
