"""What search asks of an index: bounded candidates, and the facts needed to rank them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from casenote.store.selection import Selection

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]
Terms = NDArray[np.int32]
NO_IDS: Ids = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Statistics:
    passages: int
    mean_terms: float
    doc_freq: NDArray[np.int64]  # how many passages hold each term that was asked about
    traits: int = -1  # has every bit that some passage has, and may have more


@dataclass(frozen=True, slots=True)
class Pool:
    """Candidate passages as parallel arrays."""

    ids: Ids
    allowed: NDArray[np.bool_]  # False for a neighbour that is here only as context
    vectors: Floats  # unit rows
    terms: Terms  # all passages' terms, end to end
    term_counts: NDArray[np.int64]
    authors: NDArray[np.int64]  # places in author_names
    author_names: list[str | None]
    threads: Ids
    times: Ids
    traits: NDArray[np.int64]
    previous: NDArray[np.int64]  # the place in this pool of the thread's previous passage, or -1
    following: NDArray[np.int64]


class Index(Protocol):
    """One corpus of one scope, for the length of one read transaction. Ids are passage ids."""

    def restrict(self, selection: Selection) -> None:
        """Make later calls return only the selected items."""

    def statistics(self, terms: Terms) -> Statistics: ...

    def nearest(self, vector: Floats, count: int, avoid: int = 0) -> tuple[Ids, Floats]:
        """The passages nearest to a unit vector and their cosines, best first. None has a trait in `avoid`."""

    def nearest_recent(self, vectors: Floats, count: int) -> list[tuple[Ids, Floats]]:
        """`nearest` for each of many vectors. To bound the cost it may look only at recent passages."""

    def matching(self, terms: Terms, weights: Floats, count: int, avoid: int = 0) -> Ids:
        """The passages whose terms have the greatest summed weight, favouring short ones."""

    def passages_of(self, seqs: list[int], most: int) -> Ids:
        """Up to `most` passages of each item."""

    def word_bits(self, ids: Ids) -> list[bytes]:
        """The packed word vectors of each passage."""

    def pool(self, ids: Ids, reach: int, others: Ids = NO_IDS) -> Pool:
        """These passages, and those up to `reach` steps away in their threads, which run by time and then id.

        The `others` join the pool without their neighbours.
        """
