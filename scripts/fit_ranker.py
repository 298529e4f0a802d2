"""Fit the ranker's weights on LoCoMo's first five conversations, and write them into the package.

Usage: python scripts/fit_ranker.py PATH/locomo10.json

The loss is listwise: the softmax of the candidates' scores should put its mass on the evidence.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from casenote import Memory
from casenote.bench.recall import TRAINING_CONVERSATIONS, Question, filled_scope, read_locomo
from casenote.search.candidates import REACH, find_candidates
from casenote.search.query import read_query
from casenote.search.ranker import FIXED_WEIGHTS, WEIGHTS_FILE
from casenote.search.signals import Signals, measure
from casenote.store import notes
from casenote.store.passages import PART_BITS, Corpus

PENALTY = 8.0
K = 10
Array = NDArray[np.float64]


@dataclass(frozen=True)
class Example:
    conversation: int
    signals: Signals
    relevant: NDArray[np.bool_]
    evidence_count: int

    def matrix(self, names: list[str]) -> Array:
        zeros = np.zeros(len(self.relevant))
        values = np.array([self.signals.get(name, zeros) for name in names], np.float64).T
        centred: Array = values - values.mean(axis=0)
        return centred

    def scores(self, weights: dict[str, float]) -> Array:
        scores: Array = self.matrix(list(weights)) @ np.array(list(weights.values()))
        return scores


def collect(memory: Memory, conversation: int, question: Question, use_words: bool) -> Example:
    context = memory._context
    query = read_query(question.text, context.encode([question.text])[0])
    with context.index(Corpus.NOTES) as (transaction, index):
        weighed, ids = find_candidates(index, query, K)
        pool = index.pool(ids, REACH)
        signals = measure(index, weighed, pool, use_words=use_words).signals
        evidence = list(notes.seqs_of(transaction, list(question.evidence)).values())
    return Example(conversation, signals, np.isin(pool.ids >> PART_BITS, evidence), len(question.evidence))


def fit(examples: list[Example]) -> dict[str, float]:
    """Damped Newton steps on standardised signals, with the fixed weights held as they are."""
    examples = [example for example in examples if example.relevant.any()]
    names = sorted({name for example in examples for name in example.signals} - FIXED_WEIGHTS.keys())
    matrices = [example.matrix(names) for example in examples]
    scale = np.concatenate(matrices).std(axis=0) + 0.01
    offsets = [example.scores(FIXED_WEIGHTS) for example in examples]
    weights = np.zeros(len(names))
    for _ in range(40):
        gradient, hessian = PENALTY * weights, PENALTY * np.eye(len(names))
        for example, matrix, offset in zip(examples, matrices, offsets, strict=True):
            values = matrix / scale
            scores = values @ weights + offset
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            gradient += (chances - example.relevant / example.relevant.sum()) @ values
            spread = values - chances @ values
            hessian += spread.T @ (spread * chances[:, None])
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1.0, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return {name: round(float(weight), 2) for name, weight in zip(names, weights / scale, strict=True)}


def cross_validate(examples: list[Example]) -> float:
    shares = []
    for held_out in range(TRAINING_CONVERSATIONS):
        weights = fit([example for example in examples if example.conversation != held_out]) | FIXED_WEIGHTS
        for example in examples:
            if example.conversation == held_out:
                top = np.argsort(-example.scores(weights))[:K]
                shares.append(example.relevant[top].sum() / example.evidence_count)
    return float(np.mean(shares))


def main(path: Path) -> None:
    examples: dict[str, list[Example]] = {"with_words": [], "without_words": []}
    with Memory(":memory:", embedder="default") as store:
        for conversation, corpus in enumerate(read_locomo(path)[:TRAINING_CONVERSATIONS]):
            with filled_scope(store, corpus) as memory:
                for variant, own in examples.items():
                    own += [collect(memory, conversation, q, variant == "with_words") for q in corpus.questions]
    for variant, own in examples.items():
        print(f"{variant}: recall@{K}, each conversation held out in turn: {cross_validate(own):.3f}")
    WEIGHTS_FILE.write_text(json.dumps({variant: fit(own) for variant, own in examples.items()}, indent=2) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
