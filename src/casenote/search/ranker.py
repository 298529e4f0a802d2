"""Weigh the signals of candidate passages, and say which of them counted."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from casenote.search.candidates import REACH, WeighedQuery
from casenote.search.signals import Measured, measure
from casenote.store.index import Floats, Ids, Index, Pool

# Written by scripts/fit_ranker.py. A signal's name is its group, a dot, and its own name.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# Set, not fitted. The training conversations have no standalone notes, identifiers or titles, and their
# questions repeat the words of their answers, so a fit would trust meaning too little for paraphrases.
FIXED_WEIGHTS = {"meaning.whole": 3.0, "meaning.standalone": 10.0, "literal.share": 8.0, "subject.share": 4.0}

_SIGNAL_REASONS = {"subject.share": "the query names its subject", "author.named": "by or about the person named"}
_GROUP_REASONS = {
    "date.": "from around the date asked about",
    "thread.": "nearby notes in its thread match",
    "answer.": "has the kind of answer asked for",
}
_NOTABLE = 0.5  # how far above the candidates' average a group must lift a passage to be given as a reason
_RELATED_COSINE = 0.25
_NAMED_BONUS = 0.12
_RELATED_SHARE = 0.3


@cache
def _weights(has_words: bool) -> dict[str, float]:
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    return {**fitted["with_words" if has_words else "without_words"], **FIXED_WEIGHTS}


@dataclass(frozen=True, slots=True)
class Ranking:
    weighed: WeighedQuery
    pool: Pool
    measured: Measured
    names: list[str]
    parts: Floats  # each signal's share of each score
    scores: Floats

    def is_related(self, position: int) -> bool:
        """Whether a passage bears on the query by itself, rather than being the best of a poor lot."""
        signals = self.measured.signals
        shares = signals["terms.share"][position], signals["literal.share"][position]
        # "I moved" is far from "where does Ana live" until one knows that Ana said it.
        cosine = self.measured.cosines[position] + _NAMED_BONUS * signals["author.named"][position]
        return bool(cosine >= _RELATED_COSINE or max(shares) >= _RELATED_SHARE)

    def relevance(self, position: int | None) -> float:
        return 0.5 if position is None else float(1 / (1 + np.exp(5 - 11 * self.measured.cosines[position])))

    def reasons(self, positions: list[int]) -> list[list[str]]:
        members = np.array([[name.startswith(group) for name in self.names] for group in _GROUP_REASONS], np.float32)
        lifts = members @ self.parts
        notable = (lifts[:, positions] - lifts.mean(axis=1, keepdims=True) > _NOTABLE).T.tolist()
        held = self.measured.held[:, positions].T.tolist()
        cosines = self.measured.cosines[positions].tolist()
        words = [word[:30] * (word not in self.measured.names) for word in self.weighed.query.terms.values()]
        signals = self.measured.signals
        all_reasons = []
        for position, groups, own_terms, cosine in zip(positions, notable, held, cosines, strict=True):
            shared = list(dict.fromkeys(filter(None, compress(words, own_terms))))
            reasons = [f"matches {', '.join(shared[:6])}"] if shared else []
            reasons.append(f"{'similar' if cosine >= _RELATED_COSINE else 'weakly similar'} in meaning ({cosine:.2f})")
            reasons += [reason for name, reason in _SIGNAL_REASONS.items() if signals[name][position]]
            all_reasons.append([*reasons, *compress(_GROUP_REASONS.values(), groups)])
        return all_reasons


def rank(index: Index, weighed: WeighedQuery, ids: Ids, without: Collection[str] = ()) -> Ranking:
    """`without` names groups of signals to leave out, for ablations."""
    pool = index.pool(ids, 0 if "thread" in without else REACH)
    measured = measure(index, weighed, pool, use_words="words" not in without)
    weights = _weights(measured.has_words)
    names = [name for name in measured.signals if not without or name.partition(".")[0] not in without]
    parts = np.array([measured.signals[name] for name in names], np.float32)
    parts *= np.array([weights[name] for name in names], np.float32)[:, None]
    return Ranking(weighed, pool, measured, names, parts, parts.sum(axis=0))
