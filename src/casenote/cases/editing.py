"""Change cases in one transaction, keeping their history, vectors and passages in step."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from casenote.cases.fields import content_key, task_key
from casenote.cases.vectors import embed_packed, embedded_texts
from casenote.context import Context
from casenote.search.indexing import Document, build_passages
from casenote.store import cases, passages, revisions
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.passages import Corpus, Passage
from casenote.store.revisions import Origin, StoredRevision
from casenote.times import now

T = TypeVar("T")
_Texts = tuple[str, str]

_REINDEXED_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class _Embedded:
    passage: Passage
    vectors: bytes


class _NeedsVectors(Exception):
    def __init__(self, wanted: list[_Texts]) -> None:
        self.wanted = wanted


def edit_cases(context: Context, work: Callable[["CaseEditor"], T]) -> T:
    """Run `work` in a write transaction. If it needs new vectors, it is rolled back and run again with them."""
    embedded: dict[_Texts, _Embedded] = {}
    while True:
        try:
            with context.write() as transaction:
                return work(CaseEditor(context, transaction, embedded))
        except _NeedsVectors as need:
            embedded.update(_embed(context, need.wanted))


class CaseEditor:
    def __init__(self, context: Context, transaction: Transaction, embedded: Mapping[_Texts, _Embedded]) -> None:
        self.transaction = transaction
        self._context = context
        self._embedded = embedded

    def require(self, all_fields: Iterable[Mapping[str, Any]]) -> list[_Embedded]:
        """Ask at once for the vectors of many cases, so that the work is repeated only once."""
        texts = [embedded_texts(fields) for fields in all_fields]
        if wanted := [pair for pair in dict.fromkeys(texts) if pair not in self._embedded]:
            raise _NeedsVectors(wanted)
        if texts:
            self._context.embedding.verify(self.transaction, claim=True)
        return [self._embedded[pair] for pair in texts]

    def insert(self, case: StoredCase) -> None:
        case.fields = {name: value for name, value in case.fields.items() if value is not None}
        indexed = self._derive(case)
        case.seq = self.transaction.tick()
        cases.insert(self.transaction, case)
        passages.add(self.transaction, Corpus.CASES, {case.seq: indexed})

    def revise(self, case: StoredCase, values: Mapping[str, Any], origin: Origin) -> StoredRevision | None:
        """Set fields, None to clear one, and record the change if there was one."""
        changes = {name: [case.fields.get(name), new] for name, new in values.items() if case.fields.get(name) != new}
        if not changes:
            return None
        case.fields = {name: value for name, value in {**case.fields, **values}.items() if value is not None}
        if changes.keys() & {"task", "plan"}:
            cases.forget_wordings(self.transaction, case.id)
            self.reindex(case)
        elif "merged_into" not in changes:
            cases.update(self.transaction, case)
        elif "merged_into" in case.fields:
            cases.update(self.transaction, case)
            passages.replace(self.transaction, Corpus.CASES, {case.seq: []})
        else:
            self.reindex(case)
        return revisions.add(self.transaction, Corpus.CASES, case.id, changes, origin)

    def reindex(self, case: StoredCase) -> None:
        passages.replace(self.transaction, Corpus.CASES, {case.seq: self._derive(case)})
        cases.update(self.transaction, case)

    def _derive(self, case: StoredCase) -> list[Passage]:
        """Set the case's keys and vectors, and return what to index of it."""
        [embedded] = self.require([case.fields])
        case.task_key = task_key(case.fields["task"])
        case.content_key = content_key(case.fields["task"], case.fields["plan"])
        case.vectors = embedded.vectors
        return [] if "merged_into" in case.fields else [embedded.passage]


def reindex_cases(context: Context, progress: Callable[[int], object]) -> None:
    seq = 0

    def next_batch(editor: CaseEditor) -> list[StoredCase]:
        batch = cases.after(editor.transaction, seq, _REINDEXED_AT_ONCE)
        editor.require(case.fields for case in batch)
        for case in batch:
            editor.reindex(case)
        return batch

    while done := edit_cases(context, next_batch):
        seq = done[-1].seq
        progress(len(done))


def _embed(context: Context, wanted: list[_Texts]) -> dict[_Texts, _Embedded]:
    time = now()
    built = build_passages(context, [Document(task, time) for task, _ in wanted])
    plans = embed_packed(context, [plan for _, plan in wanted])
    # A task is found by its opening, as that is all that an embedder reads of the task being recalled for.
    return {
        pair: _Embedded(replace(own[0], words=b""), own[0].vector.tobytes() + plans[pair[1]])
        for pair, own in zip(wanted, built, strict=True)
    }
