"""Passages as columns, the form in which an in-process index loads them. Stored packs are a cache of the rows."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casenote.store.database import Transaction

_FACT_TYPE = np.dtype("<i8")
_FACTS = 6
_PACK_BITS = 26  # of a passage's id, which makes 1,024 ticks of the scope's clock
_MAX_ROWS = 8_192
_MIN_ROWS = 64
_IN_CORPUS = "WHERE scope = ? AND shelf = ?"


class Pack(NamedTuple):
    """See the table `passage_packs`."""

    authors: str
    facts: bytes
    vectors: bytes
    terms: bytes

    @property
    def fact_rows(self) -> NDArray[np.int64]:
        return np.frombuffer(self.facts, _FACT_TYPE).reshape(-1, _FACTS)


def read_rows(transaction: Transaction, corpus: int, start: int, end: int) -> Iterator[Pack]:
    """The passages with ids from `start` up to `end`, in order."""
    sql = f"SELECT id, author, thread, time, traits, vector, terms FROM passages {_IN_CORPUS} AND id >= ? AND id < ?"
    while rows := transaction.rows(f"{sql} ORDER BY id LIMIT {_MAX_ROWS}", transaction.scope, corpus, start, end):
        ids, authors, threads, times, traits, vectors, terms = zip(*rows, strict=True)
        positions = {author: position for position, author in enumerate(dict.fromkeys(authors))}
        facts = [ids, [positions[author] for author in authors], threads, times, traits, list(map(len, terms))]
        names = json.dumps(list(positions), ensure_ascii=False)
        yield Pack(names, np.array(facts, _FACT_TYPE).T.tobytes(), b"".join(vectors), b"".join(terms))
        if len(rows) < _MAX_ROWS:
            return
        start = ids[-1] + 1


def read_all(transaction: Transaction, corpus: int, end: int) -> Iterator[Pack]:
    """`read_rows` from the start, through the stored packs where there are any."""
    start = 0
    for number in stored_numbers(transaction, corpus):
        yield from read_rows(transaction, corpus, start, number << _PACK_BITS)
        yield _stored(transaction, corpus, number)
        start = (number + 1) << _PACK_BITS
    yield from read_rows(transaction, corpus, start, end)


def last_id(transaction: Transaction, corpus: int) -> int:
    return int(transaction.value(f"SELECT max(id) FROM passages {_IN_CORPUS}", transaction.scope, corpus) or 0)


def refresh(transaction: Transaction, corpus: int, ids: Iterable[int]) -> None:
    """Remake the packs that these ids fall in. The last run of a corpus is still growing, and gets none."""
    growing = last_id(transaction, corpus) >> _PACK_BITS
    for number in sorted({id >> _PACK_BITS for id in ids}):
        transaction.run(f"DELETE FROM passage_packs {_IN_CORPUS} AND number = ?", transaction.scope, corpus, number)
        if number < growing and (pack := _from_rows(transaction, corpus, number)):
            transaction.insert("passage_packs", {"shelf": corpus, "number": number, **pack._asdict()})


def stale_ids(transaction: Transaction, corpus: int) -> list[int]:
    """An id in each stored pack that differs from its rows."""
    numbers = stored_numbers(transaction, corpus)
    return [n << _PACK_BITS for n in numbers if _stored(transaction, corpus, n) != _from_rows(transaction, corpus, n)]


def packed_passages(transaction: Transaction, corpus: int) -> int:
    sql = f"SELECT sum(length(facts)) FROM passage_packs {_IN_CORPUS}"
    return int(transaction.value(sql, transaction.scope, corpus) or 0) // (_FACTS * _FACT_TYPE.itemsize)


def stored_numbers(transaction: Transaction, corpus: int) -> list[int]:
    return transaction.column(
        f"SELECT number FROM passage_packs {_IN_CORPUS} ORDER BY number", transaction.scope, corpus
    )


def _stored(transaction: Transaction, corpus: int, number: int) -> Pack:
    sql = f"SELECT {', '.join(Pack._fields)} FROM passage_packs {_IN_CORPUS} AND number = ?"
    return Pack(*transaction.rows(sql, transaction.scope, corpus, number)[0])


def _from_rows(transaction: Transaction, corpus: int, number: int) -> Pack | None:
    """None if the run is too short to gain from a pack, or too long to rewrite at every change."""
    pack = next(read_rows(transaction, corpus, number << _PACK_BITS, (number + 1) << _PACK_BITS), None)
    return pack if pack and _MIN_ROWS <= len(pack.fact_rows) < _MAX_ROWS else None
