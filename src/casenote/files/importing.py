"""Import files into the store. Doing it again adds nothing, so an interrupted import is simply repeated."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from casenote.context import Context
from casenote.errors import CasenoteError, InputError
from casenote.files import plain_tables
from casenote.files.case_rows import write_cases
from casenote.files.checking import Load, check_row
from casenote.files.intake import Intake, Progress, report, take_in
from casenote.files.readers.pages import is_lost
from casenote.files.reading import Input
from casenote.files.rows import Row
from casenote.files.source import Options
from casenote.notes.adding import ADDED_AGAIN, Draft, add_notes
from casenote.notes.batching import batches
from casenote.notes.conversations.storing import store_once
from casenote.notes.editing import commit, prepare, reindexed
from casenote.records.imports import ImportReport
from casenote.store import cases, links, notes, revisions
from casenote.store.database import Transaction
from casenote.store.filters import Filters
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin

_BULKY_ROWS = 500
_BULKY_CHARS = 500_000
_CHARS_PER_IMAGE = 50_000  # OCR is slow, so a batch holds few.
_PAGE_FIELDS = ("author", "thread", "keywords", "context", "tags", "category", "metadata", "expires")


def import_files(
    context: Context, inputs: Iterable[object], options: Options, progress: Progress | None, *, dry_run: bool
) -> ImportReport:
    with take_in(inputs, options, context.scope, progress) as intakes:
        found = report(intakes, 0, dry_run=dry_run)
        done, total, before = 0, sum(intake.size for intake in intakes), _notes_in(context, found.scopes)
        if dry_run:
            return found

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(done, max(done, total))

        advance(0)
        try:
            for intake in intakes:
                write_intake(context, intake, advance)
        except CasenoteError as error:
            if done:
                error.args = (f"{error}; {done:,} of {total:,} items were imported, so import again for the rest",)
            raise
        return replace(found, new_notes=_notes_in(context, found.scopes) - before)


def import_bytes(
    context: Context, content: bytes, options: Options, *, keep_scopes: bool, dry_run: bool
) -> ImportReport:
    if not isinstance(content, bytes):
        raise InputError(f"content must be bytes, not {type(content).__name__}")
    return import_files(context, [Input(content, options, keep_scopes=keep_scopes)], options, None, dry_run=dry_run)


def write_intake(context: Context, intake: Intake, progress: Callable[[int], object]) -> None:
    for batch in bulky_batches(intake):
        load = Load()
        seen = set()
        for row in batch:
            # A fork repeats a session's turns, and the first log has their true thread and time.
            said = (row.fields["id"], row.fields["text"]) if row.type == "message" else id(row)
            if said not in seen:
                seen.add(said)
                check_row(load, row)
        _write_load(context.scoped(str(batch[0].scope)), load, lambda _: None)
        progress(len(batch))
    for scope, load in intake.loads.items():
        _write_load(context.scoped(scope), load, progress)


def bulky_batches(intake: Intake) -> Iterator[list[Row]]:
    """Each is of one scope, and small enough for one transaction."""
    batch: list[Row] = []
    chars = 0
    for row in intake.bulky_rows():
        if batch and (len(batch) == _BULKY_ROWS or chars > _BULKY_CHARS or row.scope != batch[0].scope):
            yield batch
            batch, chars = [], 0
        batch.append(row)
        images = row.fields.get("image") or ()
        chars += len(row.fields.get("data") or row.fields["text"]) + _CHARS_PER_IMAGE * len(images)
    if batch:
        yield batch


def _write_load(context: Context, load: Load, progress: Callable[[int], object]) -> None:
    store_once(context, load.messages)
    add_notes(context, [*load.drafts, *_replacing(context, load.pages)], progress)
    for batch in batches(load.restored, lambda note: len(note.text)):
        _restore_notes(context, batch, link=not load.links)
        progress(len(batch))
    write_cases(context, load.cases, progress)
    if not load.messages or load.links or load.plain_rows:
        with context.write() as transaction:
            _unlink_lost(transaction, load)
            _restore_the_rest(transaction, load)


def _replacing(context: Context, pages: list[Draft]) -> Iterator[Draft]:
    """Drafts that also clear what a page has lost. What the user set on its note since then stays."""
    for batch in batches(pages, lambda _: 0):
        with context.read() as transaction:
            stored = notes.by_id(transaction, [page.id for page in batch if page.id])
            lost = [_lost(transaction, stored[page.id], page) if page.id in stored else set() for page in batch]
        yield from (replace(page, given=page.given | names) for page, names in zip(batch, lost, strict=True))


def _lost(transaction: Transaction, note: StoredNote, page: Draft) -> set[str]:
    absent = {name for name in _PAGE_FIELDS if name not in page.given and getattr(note.fields, name)}
    history = revisions.of_item(transaction, Corpus.NOTES, note.id) if absent else []
    last_reasons = {name: revision.reason for revision in history for name in revision.changes}
    return {name for name in absent if last_reasons.get(name, ADDED_AGAIN) == ADDED_AGAIN}


def _unlink_lost(transaction: Transaction, load: Load) -> None:
    kept = {(source, link.target, link.kind) for source, link in load.links}
    for batch in batches(load.pages, lambda _: 0):
        pages = {page.id: page.fields for page in batch if page.id}
        for source, own in links.of_notes(transaction, list(pages)).items():
            for link in own:
                if not link.incoming and (source, link.target, link.kind) not in kept and is_lost(link, pages[source]):
                    links.remove(transaction, source, link.target, link.kind)


def _restore_notes(context: Context, batch: list[StoredNote], *, link: bool) -> None:
    restored = {note.id: note for note in batch}
    with context.read() as transaction:
        stored = notes.by_id(transaction, list(restored))
    new = [note.fields for note in restored.values() if note.id not in stored]
    changed = reindexed((note.fields, restored[note.id].fields) for note in stored.values())
    with commit(prepare(context, [*new, *changed])) as editor:
        stored = notes.by_id(editor.transaction, list(restored))
        editor.insert([note for note in restored.values() if note.id not in stored], link=link)
        for note in stored.values():
            editor.revise(note, restored[note.id].fields, Origin("import", reason="restored from an export"))


def _restore_the_rest(transaction: Transaction, load: Load) -> None:
    transaction.tick()  # A scope exists from its first tick, even if it gets no note.
    wanted = {end for source, link in load.links for end in (source, link.target)}
    stored = notes.seqs_of(transaction, list(wanted | {revision.item_id for revision in load.revisions}))
    links.put(
        transaction,
        ((s, link) for s, link in load.links if s != link.target and stored.keys() >= {s, link.target}),
    )
    stored_cases = cases.by_id(transaction, list({revision.item_id for revision in load.revisions}))
    for revision in load.revisions:
        if revision.item_id in (stored if revision.corpus is Corpus.NOTES else stored_cases):
            revisions.insert(transaction, revision)
    tables = plain_tables.tables_by_type()
    for row_type, row in load.plain_rows:
        transaction.insert(tables[row_type], row, if_new=True)


def _notes_in(context: Context, scopes: Iterable[str]) -> int:
    total = 0
    for scope in scopes:
        with context.scoped(scope).read() as transaction:
            total += sum(notes.count(transaction, Filters().selection(scope, retired=r)) for r in (False, True))
    return total
