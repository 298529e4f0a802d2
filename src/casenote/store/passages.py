"""The rows of the search index. A note or a case is indexed as one or more passages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from casenote.store import packs
from casenote.store.database import Transaction

PART_BITS = 16
TERM_TYPE = np.dtype("<i4")


class Corpus(IntEnum):
    NOTES = 0
    CASES = 1


@dataclass(frozen=True, slots=True)
class Passage:
    """`thread` is a hash, or 0 for none. `vector` keeps a direction, not a length. `words` are sign bits."""

    author: str | None
    thread: int
    time: int
    traits: int
    vector: NDArray[np.int8]
    terms: NDArray[np.int32]
    words: bytes


def add(transaction: Transaction, corpus: Corpus, items: Mapping[int, Sequence[Passage]]) -> None:
    """Index items whose seqs were taken from the clock in this transaction."""
    last = packs.last_id(transaction, corpus) if items and transaction.packs_passages else None
    _insert(transaction, corpus, items)
    if last is not None:
        packs.refresh(transaction, corpus, [last, *(seq << PART_BITS for seq in items)])


def _insert(transaction: Transaction, corpus: Corpus, items: Mapping[int, Sequence[Passage]]) -> None:
    scope = transaction.scope
    numbered = [
        ((seq << PART_BITS) + part, passage) for seq, passages in items.items() for part, passage in enumerate(passages)
    ]
    transaction.run_many(
        "INSERT INTO passages (scope, shelf, id, author, thread, time, traits, vector, terms) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (scope, int(corpus), id, p.author, p.thread, p.time, p.traits, p.vector.tobytes(), p.terms.tobytes())
            for id, p in numbered
        ),
    )
    transaction.run_many(
        "INSERT INTO passage_words (scope, id, bits) VALUES (?, ?, ?)",
        ((scope, id, passage.words) for id, passage in numbered if passage.words),
    )


def replace(transaction: Transaction, corpus: Corpus, items: Mapping[int, Sequence[Passage]]) -> None:
    """Index existing items again. An item with no passages leaves the index."""
    if not items:
        return
    for seq in items:
        span = (transaction.scope, seq << PART_BITS, (seq + 1) << PART_BITS)
        transaction.run("DELETE FROM passages WHERE scope = ? AND id >= ? AND id < ? AND shelf = ?", *span, int(corpus))
        transaction.run("DELETE FROM passage_words WHERE scope = ? AND id >= ? AND id < ?", *span)
    mark_changed(transaction, corpus, items)
    _insert(transaction, corpus, items)
    if transaction.packs_passages:
        packs.refresh(transaction, corpus, (seq << PART_BITS for seq in items))


def mark_changed(transaction: Transaction, corpus: Corpus, seqs: Iterable[int]) -> None:
    """Make every process read these items again, and test them against its cached filters."""
    clock = transaction.tick()
    transaction.run_many(
        "INSERT INTO passage_changes (scope, shelf, seq, clock) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (scope, shelf, seq) DO UPDATE SET clock = excluded.clock",
        ((transaction.scope, int(corpus), seq, clock) for seq in seqs),
    )


def vectors_and_terms(transaction: Transaction, corpus: Corpus, ids: list[int]) -> tuple[NDArray[np.int8], bytes]:
    sql = "SELECT id, vector, terms FROM passages WHERE scope = ? AND shelf = ? AND id IN ?"
    found = {row[0]: row for row in transaction.rows(sql, transaction.scope, int(corpus), ids)}
    vectors = np.frombuffer(b"".join([found[id][1] for id in ids]), np.int8).reshape(len(ids), -1)
    return vectors, b"".join([found[id][2] for id in ids])


def word_bits(transaction: Transaction, ids: list[int]) -> list[bytes]:
    found = dict(
        transaction.rows("SELECT id, bits FROM passage_words WHERE scope = ? AND id IN ?", transaction.scope, ids)
    )
    return [found.get(id, b"") for id in ids]
