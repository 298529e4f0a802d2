"""Answer a search's questions inside the database, as `InProcessIndex` does from memory."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.store.database import Transaction
from casenote.store.index import NO_IDS, Floats, Ids, Pool, Statistics, Terms
from casenote.store.index.column import best
from casenote.store.index.vectors import unit_rows
from casenote.store.passages import PART_BITS, TERM_TYPE, Corpus, word_bits
from casenote.store.selection import Lookup, Selection

_RECENT = 4_000
_MAX_POSTINGS = 20_000
_IN_CORPUS = "scope = ? AND shelf = ?"
_ALONG_THREAD = (
    "ARRAY(SELECT id FROM passages WHERE scope = seed.scope AND shelf = seed.shelf AND thread = seed.thread "
    "AND thread <> 0 AND (time, id) {0} (seed.time, seed.id) ORDER BY time {1}, id {1} LIMIT ?)"
)
# One look-up for each id. Left to itself, the planner may read the whole scope.
_EACH_PASSAGE = (
    "unnest(?::bigint[]) AS wanted, "
    f"LATERAL (SELECT * FROM passages WHERE {_IN_CORPUS} AND id = wanted OFFSET 0) AS seed"
)
# These two repeat schema/0001_search.sql.
_MAX_EXACT = 4_000
_WIDTHS = (384, 768, 1536, 3072)

_MIN_EF_SEARCH, _MAX_EF_SEARCH = 200, 1_000  # pgvector allows no more
_Condition = tuple[str, tuple[object, ...]]


class PostgresIndex:
    def __init__(self, transaction: Transaction, corpus: Corpus) -> None:
        self._transaction = transaction
        self._corpus = int(corpus)
        self._where = (transaction.scope, self._corpus)
        self._selection: Lookup | None = None
        self._excluded: list[int] = []
        self._few_selected: list[int] | None = None
        self._doc_freq: dict[int, int] = {}

    def restrict(self, selection: Selection) -> None:
        if not selection.condition and not selection.period:
            self._excluded = selection.excluded_seqs(self._transaction)
            return
        self._selection = selected = selection.query(self._transaction)
        seqs = self._transaction.column(f"{selected.sql} LIMIT ?", *selected.arguments, _MAX_EXACT + 1)
        self._few_selected = seqs if len(seqs) <= _MAX_EXACT else None

    def statistics(self, terms: Terms) -> Statistics:
        if unknown := list(set(terms.tolist()) - self._doc_freq.keys()):
            sql = (
                f"SELECT wanted, coalesce((SELECT holders FROM term_totals WHERE {_IN_CORPUS} AND term = wanted), 0) "
                "FROM unnest(?::integer[]) AS wanted"
            )
            self._doc_freq.update(self._transaction.rows(sql, *self._where, unknown))
        passages, all_terms = self._totals
        doc_freq = np.array([self._doc_freq[term] for term in terms.tolist()], np.int64)
        return Statistics(passages, all_terms / max(passages, 1), doc_freq)

    def nearest(self, vector: Floats, count: int, avoid: int = 0) -> tuple[Ids, Floats]:
        search = _VectorSearch(self._transaction, self._corpus, vector, count)
        if self._few_selected is not None:
            rows = search.among(self._few_selected, self._without(avoid))
        elif self._totals[0] <= _MAX_EXACT + count:
            rows = search.exact(self._allowed(avoid))
        else:
            rows = search.approximate(self._allowed(avoid))
        # A vector of zeros has no cosine.
        cosines = np.nan_to_num(1 - np.array([distance for distance, _ in rows], np.float32))
        return np.array([id for _, id in rows], np.int64), cosines

    def nearest_recent(self, vectors: Floats, count: int) -> list[tuple[Ids, Floats]]:
        if len(vectors) <= 8:
            return [self.nearest(vector, count) for vector in vectors]
        allowed, arguments = self._allowed()
        sql = f"SELECT id, vector FROM passages WHERE {_IN_CORPUS}{allowed} ORDER BY id DESC LIMIT ?"
        rows = self._transaction.rows(sql, *self._where, *arguments, _RECENT)[::-1]
        if not rows:
            return [(np.empty(0, np.int64), np.empty(0, np.float32))] * len(vectors)
        ids = np.array([id for id, _ in rows], np.int64)
        cosines = vectors @ _units([vector for _, vector in rows]).T
        return [(ids[top], row[top]) for row in cosines for top in [best(row, count)]]

    def matching(self, terms: Terms, weights: Floats, count: int, avoid: int = 0) -> Ids:
        statistics = self.statistics(terms)
        order = np.argsort(-weights, kind="stable")
        order = order[statistics.doc_freq[order] > 0]
        # The commonest terms say least and cost most. The ranker still counts them.
        # Under a filter they may be all that the allowed passages hold, so each gets a share instead.
        if self._selection is None:
            order = order[: max(1, np.count_nonzero(np.cumsum(statistics.doc_freq[order]) <= _MAX_POSTINGS))]
        most = _MAX_POSTINGS if self._selection is None else max(_MAX_EXACT, _MAX_POSTINGS // max(len(order), 1))
        allowed, arguments = self._allowed(avoid)
        found = self._transaction.column(
            "SELECT id FROM unnest(?::integer[], ?::float8[]) AS wanted (term, weight), LATERAL ("
            f"SELECT id, length FROM passage_terms WHERE {_IN_CORPUS} AND term = wanted.term{allowed} "
            "ORDER BY id DESC LIMIT ?) AS held "
            "GROUP BY id, length ORDER BY sum(weight) / (length + ?) DESC, id LIMIT ?",
            terms[order].tolist(),
            weights[order].tolist(),
            *self._where,
            *arguments,
            most,
            3 * statistics.mean_terms,
            count,
        )
        return np.array(found, np.int64)

    def passages_of(self, seqs: list[int], most: int) -> Ids:
        found = self._transaction.column(
            f"SELECT id FROM unnest(?::bigint[]) AS seq, LATERAL (SELECT id FROM passages WHERE {_IN_CORPUS} "
            f"AND id >= seq << {PART_BITS} AND id < (seq + 1) << {PART_BITS} ORDER BY id LIMIT ?) AS own",
            seqs,
            *self._where,
            most,
        )
        ids = np.array(found, np.int64)
        return ids[self._are_allowed(ids)]

    def word_bits(self, ids: Ids) -> list[bytes]:
        return word_bits(self._transaction, ids.tolist())

    def pool(self, ids: Ids, reach: int, others: Ids = NO_IDS) -> Pool:
        members, steps = self._surroundings(ids, reach, others)
        rows = self._transaction.rows(
            f"SELECT id, author, thread, time, traits, vector, terms FROM {_EACH_PASSAGE} ORDER BY id",
            members,
            *self._where,
        )
        found, authors, threads, times, traits, vectors, terms = zip(*rows, strict=True) if rows else [()] * 7
        positions = {id: position for position, id in enumerate(found)}
        previous, following = np.full((2, len(found)), -1, np.int64)
        for earlier, later in steps:
            if earlier in positions and later in positions:
                previous[positions[later]], following[positions[earlier]] = positions[earlier], positions[later]
        author_positions = {author: position for position, author in enumerate(dict.fromkeys(authors))}
        return Pool(
            ids=np.array(found, np.int64),
            allowed=self._are_allowed(np.array(found, np.int64)),
            vectors=_units(vectors),
            terms=np.frombuffer(b"".join(terms), TERM_TYPE),
            term_counts=np.array([len(own) // TERM_TYPE.itemsize for own in terms], np.int64),
            authors=np.array([author_positions[author] for author in authors], np.int64),
            author_names=list(author_positions),
            threads=np.array(threads, np.int64),
            times=np.array(times, np.int64),
            traits=np.array(traits, np.int64),
            previous=previous,
            following=following,
        )

    def _surroundings(self, ids: Ids, reach: int, others: Ids) -> tuple[list[int], set[tuple[int, int]]]:
        """The passages within reach, and the pairs that are next to each other in a thread."""
        # One step further, to tell whether the ends of two stretches touch.
        rows = self._transaction.rows(
            f"SELECT {_ALONG_THREAD.format('<', 'DESC')}, id, {_ALONG_THREAD.format('>', 'ASC')} FROM {_EACH_PASSAGE}",
            reach + 1,
            reach + 1,
            np.union1d(ids, others).tolist(),
            *self._where,
        )
        members, seeds = {id for _, id, _ in rows}, set(ids.tolist())
        members.update(near for before, id, after in rows if id in seeds for near in (*before[:reach], *after[:reach]))
        steps = {step for before, id, after in rows for step in pairwise([*reversed(before), id, *after])}
        return sorted(members), steps

    @cached_property
    def _totals(self) -> tuple[int, int]:
        rows = self._transaction.rows(f"SELECT passages, terms FROM shelf_totals WHERE {_IN_CORPUS}", *self._where)
        return rows[0] if rows else (0, 0)

    def _allowed(self, avoid: int = 0) -> _Condition:
        """A condition on `id` to append to a WHERE clause."""
        selected, without = self._selected(), self._without(avoid)
        return selected[0] + without[0], selected[1] + without[1]

    def _without(self, avoid: int) -> _Condition:
        if not avoid:
            return "", ()
        # The inner `id` is renamed, so that `id` is still the outer row's.
        traits = f"(SELECT id AS own, traits FROM passages WHERE {_IN_CORPUS}) AS described WHERE own = id"
        return f" AND (SELECT traits & ? = 0 FROM {traits})", (avoid, *self._where)

    def _selected(self) -> _Condition:
        if self._selection is None:
            return (f" AND id >> {PART_BITS} <> ALL(?::bigint[])", (self._excluded,)) if self._excluded else ("", ())
        if self._few_selected is not None:
            return f" AND id >> {PART_BITS} = ANY(?::bigint[])", (self._few_selected,)
        # IS TRUE makes it one hashed subquery and not a join, whose plan would depend on guessed sizes.
        return f" AND (id >> {PART_BITS} IN ({self._selection.sql})) IS TRUE", self._selection.arguments

    def _are_allowed(self, ids: Ids) -> NDArray[np.bool_]:
        if self._selection is None:
            return ~np.isin(ids >> PART_BITS, self._excluded)
        seqs = self._few_selected
        if seqs is None:
            sql = f"SELECT seq FROM ({self._selection.sql}) AS selected WHERE seq IN ?"
            seqs = self._transaction.column(sql, *self._selection.arguments, np.unique(ids >> PART_BITS).tolist())
        return np.isin(ids >> PART_BITS, seqs)


def _units(packed: Sequence[bytes]) -> Floats:
    return unit_rows(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1 if packed else 0))


class _VectorSearch:
    """An exact scan for few vectors, and the HNSW graph for the rest.

    Each method returns rows of cosine distance and passage id, nearest first.
    """

    def __init__(self, transaction: Transaction, corpus: int, vector: Floats, count: int) -> None:
        self._transaction = transaction
        self._where = (transaction.scope, corpus)
        self._count = count
        self._width = next((width for width in _WIDTHS if width >= len(vector)), _WIDTHS[-1])
        padded = np.pad(vector, (0, max(self._width - len(vector), 0)))
        self._vector = f"[{','.join(map('{:.5g}'.format, padded.tolist()))}]"

    def exact(self, allowed: _Condition) -> list[Any]:
        return self._scan(f"passage_vectors WHERE scope = ? AND shelf = ?{allowed[0]}", *self._where, *allowed[1])

    def among(self, seqs: list[int], allowed: _Condition) -> list[Any]:
        return self._scan(
            "unnest(?::bigint[]) AS seq, LATERAL (SELECT id, embedding FROM passage_vectors WHERE scope = ? AND "
            f"shelf = ? AND id >= seq << {PART_BITS} AND id < (seq + 1) << {PART_BITS}{allowed[0]} OFFSET 0) AS own",
            seqs,
            *self._where,
            *allowed[1],
        )

    def approximate(self, allowed: _Condition) -> list[Any]:
        from_graph = self._walk(allowed)
        if len(from_graph) < self._count:
            # The walk gave up among other scopes' rows, or those that the filters refuse.
            return self.exact(allowed)
        outside_graph = self.exact((f" AND graph = 0{allowed[0]}", allowed[1]))
        return sorted(from_graph + outside_graph)[: self._count]

    def _scan(self, source: str, *arguments: object) -> list[Any]:
        sql = f"SELECT embedding <=> ?::halfvec, id FROM {source} ORDER BY 1, 2 LIMIT ?"
        return self._transaction.rows(sql, self._vector, *arguments, self._count)

    def _walk(self, allowed: _Condition) -> list[Any]:
        # HNSW filters after it scans. Only an iterative scan goes on until enough rows have passed.
        ef_search = min(max(2 * self._count, _MIN_EF_SEARCH), _MAX_EF_SEARCH)
        self._transaction.run(
            "SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', ?, true)",
            str(ef_search),
        )
        width = self._width
        # `|| ''` hides the scope from the planner, which knows nothing of its size and would sort it all.
        return self._transaction.rows(
            f"SELECT embedding <=> ?::halfvec, id FROM passage_vectors WHERE graph = {width} "
            f"AND scope || '' = ? AND shelf + 0 = ?{allowed[0]} "
            f"ORDER BY subvector(embedding, 1, {width})::halfvec({width}) "
            f"<=> subvector(?::halfvec, 1, {width}) LIMIT ?",
            self._vector,
            *self._where,
            *allowed[1],
            self._vector,
            self._count,
        )
