"""Judge a retriever on held-out queries."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from casenote.cases.estimation import Numbers
from casenote.cases.trials import Trial, Trials
from casenote.store.index import Floats

Ranker = Callable[[Floats, Floats], Floats]


def by_similarity(query: Floats, cases: Floats) -> Floats:
    return cases[:, : len(query)] @ query


def auc(scores: Numbers, labels: NDArray[np.bool_]) -> float:
    """The chance that a success scores above a failure."""
    return float(_ranks(scores)[labels].mean() - (labels.sum() - 1) / 2) / int((~labels).sum())


def accuracy_and_f1(predicted: NDArray[np.bool_], labels: NDArray[np.bool_]) -> tuple[float, float]:
    return float((predicted == labels).mean()), float(2 * (predicted & labels).sum() / (predicted.sum() + labels.sum()))


def choice_gains(data: Trials, trials: Sequence[Trial], expected: Numbers, new: Ranker, old: Ranker) -> list[float]:
    """Independent pieces of evidence that `new` ranks the cases that help above where `old` ranks them.

    Cases are only ever compared within one query, so knowing how hard a query is earns nothing. The evidence is a
    recall's random draws, or else the outcomes of one query with different cases. `expected` is by query.
    """

    def promotions(query: int, cases: list[int]) -> dict[int, float]:
        vector, features = data.queries[query], data.cases[cases]
        moved = (_ranks(new(vector, features)) - _ranks(old(vector, features))) / len(cases)
        return dict(zip(cases, moved.tolist(), strict=True))

    gains = []
    by_query: defaultdict[int, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.draws:
            moved = promotions(trial.query, trial.considered)
            surprise = trial.reward - float(expected[trial.query])
            gains.append(surprise * sum(moved[case] * draw for case, draw in trial.draws.items()))
        else:
            by_query[trial.query].append(trial)
    for query, own in by_query.items():
        mean = sum(trial.reward for trial in own) / len(own)
        moved = promotions(query, sorted({case for trial in own for case in trial.shown}))
        gains.append(sum((t.reward - mean) * sum(moved[c] for c in t.shown) / len(t.shown) for t in own) / len(own))
    return [gain for gain in gains if abs(gain) > 1e-9]


def z_score(gains: Sequence[float]) -> float:
    """Scaled by the gains' own size, not their spread, so that a few equal gains prove nothing."""
    return sum(gains) / math.hypot(*gains) if gains else 0.0


def _ranks(scores: Numbers) -> Numbers:
    """From 0; ties share their mean rank."""
    _, positions, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Numbers = (np.cumsum(counts) - (counts + 1) / 2)[positions]
    return ranks
