"""Write cases: first `prepare` their vectors, then commit in one transaction through a `CaseEditor`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from casenote.cases.fields import Plan, content_key, note_version, pooled, spell_times, task_key, worked
from casenote.cases.reading import records
from casenote.cases.vectors import embed_packed, plan_text, task_text
from casenote.context import Context
from casenote.errors import ConflictError
from casenote.records.cases import Case
from casenote.search.indexing import Document, build_passages
from casenote.store import cases, lessons, notes, passages, revisions
from casenote.store.cases import CaseFields, Outcome, StoredCase
from casenote.store.database import Transaction
from casenote.store.passages import Corpus, Passage
from casenote.store.revisions import Origin, StoredRevision
from casenote.store.values import new_id, to_json, to_micros
from casenote.times import now

_REINDEXED_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Try:
    """One use of a plan. A try whose `id` is already stored is not counted again."""

    fields: CaseFields
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class Prepared:
    """By the text that was embedded."""

    tasks: Mapping[str, Passage]
    plans: Mapping[str, bytes]


def prepare(context: Context, tasks: Iterable[str], plans: Iterable[Plan]) -> Prepared:
    """Calls the embedder, so no transaction may be open."""
    texts, time = list(dict.fromkeys(map(task_text, tasks))), now()
    built = build_passages(context, [Document(text, time) for text in texts]) if texts else []
    # A task is found by its opening, as that is all that an embedder reads of the task being recalled for.
    openings = {text: replace(own[0], words=b"") for text, own in zip(texts, built, strict=True)}
    return Prepared(openings, embed_packed(context, list(map(plan_text, plans))))


def prepare_cases(context: Context, wanted: Sequence[CaseFields]) -> Prepared:
    return prepare(context, (fields.task for fields in wanted), (fields.plan for fields in wanted))


@contextmanager
def editing(context: Context, prepared: Prepared | None = None) -> Iterator["CaseEditor"]:
    """A write transaction. `prepared` must hold every task and plan that it stores or changes."""
    prepared = prepared or Prepared({}, {})
    with context.write() as transaction:
        if prepared.tasks or prepared.plans:
            context.embedding.verify(transaction, claim=True)
        yield CaseEditor(transaction, prepared)


class CaseEditor:
    """Keeps cases' history, vectors and passages in step."""

    def __init__(self, transaction: Transaction, prepared: Prepared) -> None:
        self.transaction = transaction
        self._prepared = prepared

    def add(self, tries: Sequence[Try]) -> list[StoredCase]:
        """The case of each try that was new. The first of a task and plan makes a case, and later ones pool into it."""
        known = cases.cases_of_outcomes(self.transaction, [one.id for one in tries])
        # Each gets its own microsecond, which keeps a file's order.
        return [self._add(one, time) for time, one in enumerate(tries, to_micros(now())) if one.id not in known]

    def insert(self, case: StoredCase) -> None:
        indexed = self._derive(case)
        case.seq = self.transaction.tick()
        cases.insert(self.transaction, case)
        passages.add(self.transaction, Corpus.CASES, {case.seq: indexed})

    def revise(self, case: StoredCase, fields: CaseFields, origin: Origin) -> StoredRevision | None:
        """Give the case these fields, and record the change if there was one."""
        before = case.fields.plain()
        changes = {name: [before[name], new] for name, new in fields.plain().items() if before[name] != new}
        if not changes:
            return None
        reworded = changes.keys() & {"task", "plan"}
        if reworded or (origin.action != "outcome" and worked(fields) != worked(case.fields)):
            lessons.forget(self.transaction, [case.id])  # They were drawn from what is now said to be wrong.
        case.fields = fields
        if reworded:
            cases.forget_wordings(self.transaction, case.id)
        if reworded or ("merged_into" in changes and not fields.merged_into):
            self.reindex(case)
        else:
            cases.update(self.transaction, case)
            if "merged_into" in changes:
                passages.replace(self.transaction, Corpus.CASES, {case.seq: []})
        return revisions.add(self.transaction, Corpus.CASES, case.id, changes, origin)

    def reindex(self, case: StoredCase) -> None:
        passages.replace(self.transaction, Corpus.CASES, {case.seq: self._derive(case)})
        cases.update(self.transaction, case)

    def merge_chain(self, case: StoredCase) -> list[StoredCase]:
        """The case, the one that it was merged into, and so on. An edited export can hold a broken chain."""
        chain = [case]
        while (keeper := chain[-1].fields.merged_into) and keeper not in {one.id for one in chain}:
            if not (found := cases.by_id(self.transaction, [keeper])):
                break
            chain.append(found[keeper])
        return chain

    def _add(self, one: Try, time: int) -> StoredCase:
        [tried] = spell_times([time])
        fields = replace(one.fields, outcomes=1, last_reward=one.fields.reward, last_tried=tried)
        key = content_key(fields.task, fields.plan)
        if case := cases.with_content(self.transaction, key):
            case = self.merge_chain(case)[-1]
            old = case.fields
            renewed = replace(
                pooled(old, fields),
                lesson=fields.lesson if fields.lesson and not self._was_corrected(case, fields.lesson) else old.lesson,
                run=fields.run or old.run,
                reason=fields.reason or old.reason,
                notes=fields.notes or old.notes,
            )
            self.revise(case, renewed, Origin("outcome"))
        else:
            case = StoredCase(0, new_id(), time, fields)
            self.insert(case)
        wording = [fields.task, fields.plan]
        # A merged case's wording must go when that case is deleted, so it is not copied to its keeper.
        as_stored = key != case.content_key or wording == [case.fields.task, case.fields.plan]
        outcome = Outcome(one.id, case.id, time, fields.reward, None if as_stored else to_json(wording))
        cases.add_outcome(self.transaction, outcome)
        return case

    def _was_corrected(self, case: StoredCase, lesson: str) -> bool:
        """Whether someone has edited the case's lesson to something else than this, and not undone that."""
        steps = revisions.of_item(self.transaction, Corpus.CASES, case.id) if lesson != case.fields.lesson else ()
        return any(step.action == "update" and "lesson" in step.changes and not step.undone for step in steps)

    def _derive(self, case: StoredCase) -> list[Passage]:
        """Set the case's keys and vectors, and return what to index of it."""
        fields = case.fields
        passage, plan = (
            self._prepared.tasks.get(task_text(fields.task)),
            self._prepared.plans.get(plan_text(fields.plan)),
        )
        if passage is None or plan is None:
            raise ConflictError(f"case {case.id} was changed meanwhile; try again")
        case.task_key = task_key(fields.task)
        case.content_key = content_key(fields.task, fields.plan)
        case.vectors = passage.vector.tobytes() + plan
        return [] if fields.merged_into else [passage]


def add_case(context: Context, fields: CaseFields, note_ids: Sequence[str] = ()) -> Case:
    """Store one try, which relied on these notes."""
    with editing(context, prepare_cases(context, [fields])) as editor:
        versions = {note_id: note_version(notes.get(editor.transaction, note_id).text) for note_id in note_ids}
        return records(editor.transaction, editor.add([Try(replace(fields, notes=versions or None))]))[0]


def add_tries(context: Context, tries: Sequence[Try]) -> None:
    """Store those of the tries that are new."""
    with context.read() as transaction:
        known = cases.cases_of_outcomes(transaction, [one.id for one in tries])
    if new := [one for one in tries if one.id not in known]:
        with editing(context, prepare_cases(context, [one.fields for one in new])) as editor:
            editor.add(new)


def restore_cases(context: Context, exported: Sequence[StoredCase]) -> None:
    """Store cases with the ids and counts that an export gives them."""
    latest = {case.id: case for case in exported}
    with context.read() as transaction:
        stored = cases.by_id(transaction, list(latest))
    changed = [case for case in latest.values() if case.id not in stored or stored[case.id].fields != case.fields]
    with editing(context, prepare_cases(context, [case.fields for case in changed])) as editor:
        stored = cases.by_id(editor.transaction, [case.id for case in changed])
        for case in changed:
            if case.id in stored:
                editor.revise(stored[case.id], case.fields, Origin("import", reason="restored from an export"))
            else:
                editor.insert(case)


def reindex_cases(context: Context, seq: int = 0) -> Iterator[list[int]]:
    """Those after `seq`. Yields the seqs of each batch once it is committed."""
    while True:
        with context.read() as transaction:
            batch = {case.seq: case.fields for case in cases.after(transaction, seq, _REINDEXED_AT_ONCE)}
        if not batch:
            return
        with editing(context, prepare_cases(context, list(batch.values()))) as editor:
            for case in cases.by_seq(editor.transaction, list(batch)):
                # One that was reworded meanwhile has been indexed by that write.
                if (case.fields.task, case.fields.plan) == (batch[case.seq].task, batch[case.seq].plan):
                    editor.reindex(case)
        seq = max(batch)
        yield list(batch)
