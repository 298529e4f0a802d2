"""Score candidate passages with a small fitted network, and say why each was found."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from casenote.search.candidates import WeighedQuery
from casenote.search.signals import ROW, SIGNALS, Measured, measure
from casenote.search.traits import ASKS, BY_ASSISTANT
from casenote.store.index import Floats, Index, Pool
from casenote.store.index.vectors import product
from casenote.store.passages import PART_BITS

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by scripts/fit_ranker.py
# Set, not fitted: the data has too few identifiers, and dates that are only ever roughly right.
_LITERAL_BONUS = 8.0
_DATE_BONUS = 1.5
_RELATIVE_DATE_BONUS = 4.0

_SIMILAR, _WEAKLY_SIMILAR = 0.25, 0.1  # cosines
_ON_THE_SUBJECT = 0.15
_MAX_WORDS_SHOWN = 6
# Each reason, its signal, and the value past which it is true.
_REASONS = (
    ("the query names its subject", "subject.share", 0),
    ("seems to tell of the topic asked about", "topic.told", 0.45),
    ("by the person named", "author.named", 0),
    ("mentions the person named", "author.mentioned", 0),
    ("from the date asked about", "date.within", 0),
    ("from days after the date asked about", "date.soon_after", 0.4),
    ("from days before the date asked about", "date.soon_before", 0.4),
    ("the assistant's own words", "role.assistant_asked", 0),
    ("nearby notes in its thread match", "thread.around", 0.12),
)
_REASON_ROWS = [ROW[signal] for _, signal, _ in _REASONS]
_REASON_LEVELS = np.array([[level] for _, _, level in _REASONS], np.float32)


@dataclass(frozen=True, slots=True)
class Network:
    """One hidden layer. A unit with a large bias never switches off, and so carries the linear part."""

    hidden: Floats
    bias: Floats
    output: Floats

    @classmethod
    def from_json(cls, fitted: dict[str, Any], names: Collection[str]) -> Self:
        hidden = np.array([fitted["hidden"][name] for name in names], np.float32).T
        return cls(hidden.copy(), np.array(fitted["bias"], np.float32)[:, None], np.array(fitted["output"], np.float32))

    def __call__(self, inputs: Floats) -> Floats:
        units = product(self.hidden, inputs)
        units += self.bias
        scores: Floats = self.output @ np.maximum(units, 0, out=units)
        return scores


@cache
def fitted_weights() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(WEIGHTS_FILE.read_bytes())
    return weights


@cache
def fitted_network(has_words: bool) -> Network:
    return Network.from_json(fitted_weights()["with_words" if has_words else "without_words"], SIGNALS)


@dataclass(frozen=True, slots=True)
class Ranking:
    weighed: WeighedQuery
    pool: Pool
    measured: Measured
    scores: Floats

    def singles_out(self, position: int | None, other: int | None) -> bool:
        """Whether the query names an identifier or a date that the first passage has, and the other lacks."""
        named = self.measured.signals[[ROW["literal.share"], ROW["date.within"]]]
        return position is not None and bool((named[:, position] > (0 if other is None else named[:, other])).any())

    def reply_to(self, position: int | None) -> int | None:
        """The seq of the assistant's turn after this passage, if it is asked for or on the query's subject too."""
        if position is None or (following := self.pool.following.item(position)) < 0:
            return None
        apt = self.pool.traits[position] & ASKS or self.measured.cosines[following] >= _ON_THE_SUBJECT
        return (
            self.pool.ids.item(following) >> PART_BITS if apt and self.pool.traits[following] & BY_ASSISTANT else None
        )

    def reasons(self, positions: list[int]) -> list[list[str]]:
        measured = self.measured
        true = (measured.signals.take(_REASON_ROWS, axis=0).take(positions, axis=1) > _REASON_LEVELS).T.tolist()
        counts = measured.counts.take(positions, axis=1).T.tolist()
        tokens = [
            token * topic for token, topic in zip(self.weighed.query.terms.values(), measured.topical, strict=True)
        ]
        all_reasons = []
        for own_true, own_counts, cosine in zip(true, counts, measured.cosines.take(positions).tolist(), strict=True):
            shared = [token for token, count in zip(tokens, own_counts, strict=True) if count and token]
            reasons = [f"matches {_listed(shared)}"] if shared else []
            closeness = "similar" if cosine >= _SIMILAR else "weakly similar" if cosine >= _WEAKLY_SIMILAR else "far"
            reasons.append(f"{closeness} in meaning ({cosine:.2f})")
            all_reasons.append(reasons + [reason[0] for reason, holds in zip(_REASONS, own_true, strict=True) if holds])
        return all_reasons


def _listed(tokens: list[str]) -> str:
    """Without the parts of an identifier, or the characters of a pair, that is listed itself."""
    wholes = [token for token in tokens if not (token.isalpha() and token.isascii())]
    if wholes:
        tokens = [token for token in tokens if not any(token in whole and token != whole for whole in wholes)]
    return ", ".join([token[:60] for token in tokens[:_MAX_WORDS_SHOWN]])


def rank(index: Index, weighed: WeighedQuery, pool: Pool, without: Collection[str] = ()) -> Ranking:
    """`without` names groups of signals that are made the same for every passage, for ablations."""
    measured = measure(index, weighed, pool, use_words="words" not in without)
    signals = measured.signals
    for row, name in enumerate(SIGNALS) if without else ():
        if name.partition(".")[0] in without and not name.startswith("words."):
            signals[row] = signals[row].mean()
    scores = fitted_network(measured.matches is not None)(signals) + set_bonus(weighed, signals)
    return Ranking(weighed, pool, measured, scores)


def set_bonus(weighed: WeighedQuery, signals: Floats) -> Floats:
    bonus: Floats = _LITERAL_BONUS * signals[ROW["literal.share"]]
    if weighed.query.periods:
        bonus += (_RELATIVE_DATE_BONUS if weighed.query.date_words else _DATE_BONUS) * signals[ROW["date.within"]]
    return bonus
