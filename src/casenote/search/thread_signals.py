"""Signals that only a passage in a thread has."""

import numpy as np

from casenote.search import traits
from casenote.search.traits import has_trait
from casenote.store.index import Floats, Pool

Signals = dict[str, Floats]


class ThreadSignals:
    """A passage with no thread gets the others' average, so that it is not at a disadvantage."""

    def __init__(self, pool: Pool) -> None:
        own = np.arange(len(pool.ids))
        self._traits = pool.traits
        self._has_following = pool.following >= 0
        self._has_previous = pool.previous >= 0
        self._previous = np.where(self._has_previous, pool.previous, own)
        self._following = np.where(self._has_following, pool.following, own)
        self._threaded = pool.threads != 0
        self._count = int(self._threaded.sum())
        self._order = np.argsort(pool.threads, kind="stable")
        ordered = pool.threads[self._order]
        begins = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        self._starts = np.flatnonzero(begins)
        self._groups = np.empty_like(own)
        self._groups[self._order] = np.cumsum(begins) - 1

    def of_turns(self, scores: Floats) -> Signals:
        """The scores of the turns on each side, and the kind of turn that this one is."""
        if not self._count:
            return {}
        asks = has_trait(self._traits, traits.ASKS)
        centred = scores - scores.mean()
        previous = centred[self._previous] * self._has_previous
        return self._even_out(
            {
                "thread.previous": previous,
                "thread.answers": previous * asks[self._previous],
                "thread.second_previous": previous[self._previous] * self._has_previous,
                "thread.following": centred[self._following] * self._has_following,
                "wording.asks": asks,
                "wording.first_person": has_trait(self._traits, traits.FIRST_PERSON),
                "wording.time": has_trait(self._traits, traits.TELLS_TIME),
                "wording.name": has_trait(self._traits, traits.HAS_NAME),
                "wording.number": has_trait(self._traits, traits.HAS_NUMBER),
            }
        )

    def of_windows(self, matches: Floats, weights: Floats) -> Signals:
        """How much better the query is covered when nearby passages may each match a part of it."""
        if not self._count:
            return {}
        with_previous = np.maximum(matches, matches.take(self._previous, axis=1))
        before = np.maximum(matches, with_previous.take(self._previous, axis=1))
        two_back, two_on = self._previous[self._previous], self._following[self._following]
        around = np.maximum(before, before.take(two_on, axis=1))
        wide = np.maximum(around.take(two_back, axis=1), around.take(two_on, axis=1))
        own = weights @ matches
        best_in_thread = np.maximum.reduceat(own[self._order], self._starts)[self._groups]
        return self._even_out(
            {
                "thread.with_previous": weights @ with_previous - own,
                "thread.before": weights @ before - own,
                "thread.around": weights @ around - own,
                "thread.wide": weights @ wide - own,
                "thread.best": best_in_thread - own,
            }
        )

    def _even_out(self, signals: Signals) -> Signals:
        if self._count < len(self._threaded):
            for values in signals.values():
                values[~self._threaded] = values[self._threaded].mean()
        return signals
