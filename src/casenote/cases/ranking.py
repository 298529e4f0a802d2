"""Find the cases that bear on a task, and put them in order."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from casenote.cases.fields import task_key, worked
from casenote.cases.reading import stale_among
from casenote.cases.retriever import in_use
from casenote.cases.vectors import features_of
from casenote.context import Context
from casenote.search.terms import as_array, text_terms
from casenote.store import blocks, cases
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.index import Floats, Index
from casenote.store.passages import PART_BITS, Corpus

_NEAREST = 24
_MATCHING = 6
_SAME_TASK = 12
_CROWDED_TASKS = 2
_RARE_TERM_HOLDERS = 50
_SUCCESS_BONUS = 0.02
_STALE_PENALTY = 0.1


@dataclass(frozen=True, slots=True)
class Ranking:
    """`cases` come best first."""

    cases: list[StoredCase]
    stale: set[str]
    checkpoint: str | None


def rank_cases(context: Context, task: str, vector: Floats, k: int, *, trained: bool, same_task: bool) -> Ranking:
    key, least = task_key(task), context.settings.case_similarity
    with context.index(Corpus.CASES) as (transaction, index):
        found = _candidates(transaction, index, task, vector, k)
        blocked = blocks.blocked_among(transaction, [case.id for case in found])
        found = [case for case in found if case.id not in blocked and (same_task or case.task_key != key)]
        features = features_of(found, len(vector))
        scores = features[:, : len(vector)] @ vector
        scores[[case.task_key == key for case in found]] = 1
        relevant = np.flatnonzero(scores >= least)
        found, scores = [found[position] for position in relevant], scores[relevant]
        stale = stale_among(transaction, found)
        checkpoint = in_use(context, transaction) if trained and found else None
    if checkpoint:
        scores = checkpoint.scorer.scores(vector, features[relevant])
    adjusted = {
        case.id: score + _SUCCESS_BONUS * worked(case.fields) - _STALE_PENALTY * (case.id in stale)
        for case, score in zip(found, scores.tolist(), strict=True)
    }
    _put_failures_after_later_successes(found, adjusted)
    found.sort(key=lambda case: (adjusted[case.id], case.fields.reward, case.fields.last_tried), reverse=True)
    return Ranking(found, stale, checkpoint.id if checkpoint else None)


def _candidates(transaction: Transaction, index: Index, task: str, vector: Floats, k: int) -> list[StoredCase]:
    own = cases.seqs_with_task(transaction, task_key(task), _SAME_TASK)
    ids = index.nearest(vector, max(_NEAREST, 3 * k) + len(own))[0]
    # Rare words, such as an order number, mean little to an embedder.
    terms = as_array(set(text_terms(task)))
    doc_freq = index.statistics(terms).doc_freq
    if (rare := (doc_freq > 0) & (doc_freq <= _RARE_TERM_HOLDERS)).any():
        ids = np.concatenate([ids, index.matching(terms[rare], (1 / doc_freq[rare]).astype(np.float32), _MATCHING)])
    found = cases.by_seq(transaction, list({*own, *(ids >> PART_BITS).tolist()}))
    # Many failures at one task are all equally near, and could crowd out the success that followed them.
    failures = Counter(case.task_key for case in found if not worked(case.fields))
    for key, count in failures.most_common(_CROWDED_TASKS):
        if count > 1:
            latest = set(cases.seqs_with_task(transaction, key, _SAME_TASK)) - {case.seq for case in found}
            found += cases.by_seq(transaction, list(latest))
    return [case for case in found if not case.fields.merged_into]


def _put_failures_after_later_successes(found: list[StoredCase], scores: dict[str, float]) -> None:
    best_later: dict[int, float] = {}
    for case in sorted(found, key=lambda case: case.fields.last_tried, reverse=True):
        if worked(case.fields):
            best_later[case.task_key] = max(scores[case.id], best_later.get(case.task_key, -np.inf))
        elif case.task_key in best_later:
            scores[case.id] = min(scores[case.id], best_later[case.task_key] - 1e-6)
