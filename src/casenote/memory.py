"""`Memory`: the whole interface to a store. It only delegates."""

import builtins
import copy
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TextIO

import casenote
from casenote.context import Context
from casenote.embedding.loading import EmbedderChoice
from casenote.lazy import LazyModule
from casenote.limits import DEFAULT_BUDGET, DEFAULT_PROFILE_LIMIT, DEFAULT_RERUNS, UNUSED_DAYS, check_count, check_query
from casenote.llm import Model
from casenote.records.images import ImageInput
from casenote.records.notes import Hit, Link, Note
from casenote.search.searching import search
from casenote.store.filters import Filters, Time
from casenote.upkeep.upgrading import with_upgrades

# Only what a search needs is imported at once. For the same reason, most records are named as `casenote.Case` is.
if TYPE_CHECKING:
    from casenote.cases import bank, blame, feedback, impact, log, recalling, runs
    from casenote.jobs import running
    from casenote.notes import adding, editing, items, profile, reading
    from casenote.notes.conversations import storing
    from casenote.upkeep import by_id, forgetting, maintenance, tidying
    from casenote.upkeep import tokens as access
else:
    bank = LazyModule("casenote.cases.bank")
    blame = LazyModule("casenote.cases.blame")
    feedback = LazyModule("casenote.cases.feedback")
    impact = LazyModule("casenote.cases.impact")
    log = LazyModule("casenote.cases.log")
    recalling = LazyModule("casenote.cases.recalling")
    runs = LazyModule("casenote.cases.runs")
    running = LazyModule("casenote.jobs.running")
    adding = LazyModule("casenote.notes.adding")
    editing = LazyModule("casenote.notes.editing")
    items = LazyModule("casenote.notes.items")
    profile = LazyModule("casenote.notes.profile")
    reading = LazyModule("casenote.notes.reading")
    storing = LazyModule("casenote.notes.conversations.storing")
    by_id = LazyModule("casenote.upkeep.by_id")
    forgetting = LazyModule("casenote.upkeep.forgetting")
    maintenance = LazyModule("casenote.upkeep.maintenance")
    tidying = LazyModule("casenote.upkeep.tidying")
    access = LazyModule("casenote.upkeep.tokens")

PathLike = str | os.PathLike[str]


class Memory:
    """One scope of a store of notes and cases. Threads and processes can share a store.

    Any method raises `InputError` for an argument that it cannot use, `StoreError` if the database fails, and
    `EmbedderError` if it needs the embedder and that fails.

    Args:
        db: A file, ":memory:" or a postgresql:// URL. By default CASENOTE_DB, or a file in the user's data folder.
        scope: Whose memory this is. By default CASENOTE_SCOPE, or "default".
        llm: A model or its name. An LLM is called only if one is named.
        embedder: An embedder, or a model's name or folder. By default the one that the store was made with.
    """

    def __init__(
        self,
        db: PathLike | Context | None = None,
        *,
        scope: str | None = None,
        llm: str | Model | None = None,
        embedder: EmbedderChoice | None = None,
    ) -> None:
        # Benchmarks that also need the inner parts open a context themselves, and hand it over.
        self._context = db if isinstance(db, Context) else Context.open(db, scope=scope, llm=llm, embedder=embedder)
        # Also runs at exit, and once neither this object nor a scope of it is in use.
        self._close = weakref.finalize(self, self._context.close)
        self._context = with_upgrades(self._context)
        self._owner: Memory | None = None

    def close(self) -> None:
        """Close the store. On a memory that `scoped` gave, this does nothing."""
        if self._owner is None:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Notes

    def add(
        self,
        text: str,
        *,
        id: str | None = None,
        author: str | None = None,
        time: Time | None = None,
        thread: str | None = None,
        tags: Iterable[str] | None = None,
        keywords: Iterable[str] | None = None,
        context: str | None = None,
        category: str | None = None,
        source: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires: Time | None = None,
        role: str | None = None,
        pinned: bool | None = None,
        image: ImageInput | Sequence[ImageInput] | None = None,
    ) -> Note:
        """Store a note, and return once it is durable and searchable. Adding it again returns the stored note.

        Args:
            id: Adding under an existing id updates that note.
            author: Who said it.
            time: When it was said; by default now.
            thread: The conversation or document that it belongs to.
            tags: Labels to filter by.
            keywords: More words to find it by.
            context: A sentence on what it is about.
            category: One broad label.
            source: Where it came from.
            metadata: A JSON object, which `where` filters by.
            expires: When it stops being served.
            role: "user", "assistant", "tool", "system" or "participant". An author of that name implies it.
            pinned: Put it in every recall's prompt.
            image: A PNG, JPEG, GIF or WebP, or a list of them: a path, bytes, or a URL, which is never fetched.
        """
        fields = {
            "text": text, "id": id, "author": author, "time": time, "thread": thread, "tags": tags,
            "keywords": keywords, "context": context, "category": category, "source": source,
            "metadata": metadata, "expires": expires, "role": role, "pinned": pinned, "image": image,
        }  # fmt: skip
        return adding.add(self._context, fields)

    def add_many(self, items: Iterable[str | Mapping[str, Any]]) -> builtins.list[Note]:
        """Add texts, or mappings of `add`'s arguments. If one is bad, none is stored."""
        return adding.add_many(self._context, items)

    def add_messages(
        self,
        messages: Any,
        *,
        thread: str | None = None,
        time: Time | None = None,
        tags: Iterable[str] | None = None,
        source: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        scrub: bool = False,
    ) -> builtins.list[Note]:
        """Store what is new in a conversation, one note to a message, and return those notes.

        Send the whole history, a window of it, or only the new turn. System prompts, bare acknowledgements and
        recalled `<memory>` blocks are left out. The other arguments are as for `add`, and go on every note.

        Args:
            messages: OpenAI Chat or Responses items, or Anthropic or LangChain messages, as dicts or objects.
            thread: The conversation's name.
            time: For messages that have no time of their own.
            scrub: Take keys, tokens, passwords and anything in `<private>` out of the text.

        Raises:
            InputError: A message cannot be read. None is then stored.
        """
        shared = {"thread": thread, "time": time, "tags": tags, "source": source, "metadata": metadata}
        return storing.add_messages(self._context, messages, shared, scrub=scrub)

    def profile(self, *, limit: int = DEFAULT_PROFILE_LIMIT) -> "casenote.Profile":
        """The facts, preferences and instructions that hold now, each with its source and earlier values.

        Args:
            limit: The most statements of each kind, the latest first.
        """
        return profile.get_profile(self._context, limit)

    def correct_statement(self, id: str, text: str) -> Note:
        """Store `text` as the user's, in place of a statement. Deleting the returned note restores it.

        Raises:
            NotFoundError: No statement has this id.
        """
        return profile.correct(self._context, id, text)

    def dismiss_statement(self, id: str) -> None:
        """Take a statement out of the profile and the standing section, and restore what it replaced. Its note stays.

        Raises:
            NotFoundError: No statement has this id.
        """
        profile.dismiss(self._context, id)

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        tags: Iterable[str] | None = None,
        author: str | None = None,
        thread: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        where: Mapping[str, Any] | None = None,
        as_of: Time | None = None,
        role: str | None = None,
        timezone: str | None = None,
        min_relevance: float | None = None,
        scopes: Iterable[str] | None = None,
        log: bool = True,
    ) -> builtins.list[Hit]:
        """The best `k` notes among those that pass every filter, best first.

        Args:
            tags: Only notes with all of these.
            author: Only this author's.
            thread: Only this thread's.
            since: Only notes from this time on.
            until: Only notes up to this time.
            where: Only notes whose metadata has these values, or passes operators such as `{"n": {"$gte": 2}}`.
            as_of: Only what held at this time.
            role: Only notes with this role, such as "user".
            timezone: Where days begin, such as "Europe/Berlin". By default CASENOTE_TIMEZONE, or UTC.
            min_relevance: Only hits with at least this `relevance`, from 0 to 1.
            scopes: Search these scopes in place of this memory's own. Each hit names its `scope`.
            log: If false, the hits do not count as used.
        """
        check_count(k, "k")
        filters = Filters(tags, author, thread, since, until, where, as_of, role, timezone)
        return search(
            self._context, check_query(query), k, filters, min_relevance=min_relevance, scopes=scopes, count=log
        )

    def list(
        self, /, *, limit: int | None = None, offset: int = 0, retired: bool = False, **filters: Any
    ) -> builtins.list[Note]:
        """Notes that pass `search`'s filters, the last added first. With `retired`, the retired ones instead."""
        return reading.page(self._context, Filters.named(filters), limit, offset, retired=retired)

    def count(self, /, *, retired: bool = False, **filters: Any) -> int:
        """How many notes `list` would give."""
        return reading.count(self._context, Filters.named(filters), retired=retired)

    def conversation(self, id: str, *, before: int = 20, after: int = 20) -> builtins.list[Note]:
        """A note with the turns around it in its thread, oldest first.

        Raises:
            NotFoundError: This scope has no such note.
        """
        return reading.conversation(self._context, id, before, after)

    def authors(self) -> builtins.list[str]:
        """The authors of the latest 5,000 notes, the most frequent first."""
        return reading.authors(self._context)

    def link(
        self, a: str | Note, b: str | Note, kind: str = "related", reason: str = "", strength: float = 1.0
    ) -> Link:
        """Link note `a` to note `b`. The kind "supersedes" marks `b` as outdated by `a`.

        Raises:
            NotFoundError: One of them is not a note of this scope.
        """
        return editing.link_notes(self._context, a, b, kind, reason, strength)

    # A note or a case, by its id

    def get(self, id: str) -> "Note | casenote.Case":
        """The note or case with this id.

        Raises:
            NotFoundError: This scope has none. So do `update`, `delete` and `history`.
        """
        return by_id.get(self._context, id)

    def update(
        self, /, id: str, text: str | None = None, *, revision: str | None = None, **fields: Any
    ) -> "Note | casenote.Case":
        """Change any of a note's fields as `add` names them, or a case's as `add_case` does. None clears one.

        Args:
            revision: Make the change only if nobody has edited the item since this entry of its `history`.

        Raises:
            ConflictError: Somebody has, or the case has been merged into another.
        """
        fields = fields if text is None else {"text": text, **fields}
        return by_id.update(self._context, id, fields, revision)

    def delete(self, id: str) -> None:
        """Erase a note or a case with its history, its links and what was derived from it. It cannot be undone."""
        by_id.delete(self._context, id)

    def delete_many(self, ids: Iterable[str]) -> None:
        """`delete` these notes and cases, all at once. If an id is unknown, none is erased."""
        by_id.delete_many(self._context, ids)

    def consequences(self, id: str) -> "casenote.Consequences":
        """What `delete` would take with it. Nothing is changed."""
        return by_id.consequences(self._context, id)

    def forget(self, about: str, apply: bool = False, *, only: Iterable[str] | None = None) -> "casenote.Forgotten":
        """List the notes, cases, logged recalls, runs and items on a subject.

        Args:
            about: A name, an identifier, or a few words such as "my old employer".
            apply: Also erase them, as `delete` does. It cannot be undone.
            only: The ids to take, from an earlier listing. They may be of its `related` notes.

        Raises:
            NotFoundError: An id in `only` is not listed now.
        """
        return forgetting.forget(self._context, about, apply=apply, only=only)

    def history(self, id: str) -> "builtins.list[casenote.Revision]":
        """Every revision, oldest first."""
        return by_id.revisions(self._context, id)

    def undo(self, revision_id: str) -> "casenote.Revision":
        """Reverse a revision, and return the new revision that did so.

        Raises:
            NotFoundError: This scope has no such revision.
            ConflictError: A later change stands in the way.
        """
        return by_id.undo(self._context, revision_id)

    # Cases, and learning from them

    def add_case(
        self,
        task: str,
        plan: str | Sequence[str],
        reward: float,
        *,
        lesson: str | None = None,
        run: str | None = None,
        reason: str | None = None,
        notes: Iterable[str] | None = None,
    ) -> "casenote.Case":
        """Store how a plan went. A repeat of a task and plan pools into the stored case.

        Args:
            plan: A text, or a list of steps.
            reward: From 0 to 1.
            lesson: What to do next time.
            run: The run that it came from.
            reason: The judge's reason for the reward.
            notes: The ids of the notes that the plan relied on. If one changes, the case is stale.
        """
        given = {"task": task, "plan": plan, "reward": reward, "lesson": lesson, "run": run, "reason": reason}
        return bank.add(self._context, given, notes)

    def cases(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        query: str | None = None,
        worked: bool | None = None,
        stale: bool | None = None,
        blocked: bool | None = None,
    ) -> "builtins.list[casenote.Case]":
        """The bank, the last added first.

        Args:
            query: Only cases whose task, plan or lesson has each of these words.
            worked: Only cases with this value, as for `stale` and `blocked`.
        """
        return bank.page(self._context, limit, offset, query, worked=worked, stale=stale, blocked=blocked)

    def recall(
        self,
        /,
        task: str,
        k: int | None = None,
        *,
        explore: float = 0.0,
        budget: int = DEFAULT_BUDGET,
        log: bool = True,
        trained: bool = True,
        same_task: bool = True,
        min_relevance: float | None = None,
        scopes: Iterable[str] | None = None,
        **filters: Any,
    ) -> "casenote.Recall":
        """Relevant notes and the plans worth showing, with a prompt that holds them.

        Args:
            k: The most plans to serve; by default 4.
            explore: The chance that each memory is withheld, so that `impact` can tell what it adds.
            budget: The most tokens in the prompt.
            log: If false, as on a read-only memory, nothing is written and the recall takes no feedback.
            trained: If false, the trained retriever is not used.
            same_task: If false, cases of this very task are left out, as an evaluation needs.
            min_relevance: Your own threshold for notes, in place of the usual one.
            scopes: Take notes from these scopes in place of this memory's own. Cases are always its own.
            **filters: Those of `search`, for the notes.
        """
        if self._context.read_only:  # It can teach nothing, so nothing is withheld from it.
            explore, log = 0.0, False
        options = recalling.RecallOptions(
            k,
            explore,
            budget,
            trained=trained,
            same_task=same_task,
            log=log,
            chance=self._context.chance,
            filters=Filters.named(filters),
            min_relevance=min_relevance,
            scopes=scopes,
        )
        return recalling.recall(self._context, task, options)

    def feedback(
        self,
        recall_id: str,
        reward: float,
        plan: str | Sequence[str] | None = None,
        lesson: str | None = None,
        *,
        replace: bool = False,
    ) -> "casenote.Case | None":
        """Record, once, how a recall's task went. With a plan or a lesson, also store a case and return it.

        If an agent's run has that id, it is rated too, and its plan is the default.

        Args:
            replace: Correct an earlier feedback, and every count that came from it. What is not given again stays.

        Raises:
            NotFoundError: This scope has no such recall.
            ConflictError: It already has feedback.
        """
        given = {"reward": reward, "plan": plan, "lesson": lesson}
        return feedback.give_feedback(self._context, recall_id, given, correct=replace)

    def recalls(self, *, limit: int | None = None, offset: int = 0) -> "builtins.list[casenote.LoggedRecall]":
        """The log of recalls, the latest first."""
        return log.list_recalls(self._context, limit, offset)

    def get_recall(self, id: str) -> "casenote.LoggedRecall":
        """A past recall, with its prompt and its plans' evidence as they were then.

        Raises:
            NotFoundError: This scope has no such recall.
        """
        return log.get_recall(self._context, id)

    def blame(self, recall_id: str, rerun: Callable[[str], float], *, budget: int = DEFAULT_RERUNS) -> "casenote.Blame":
        """Find which of a recall's memories caused its result, by leaving some out. Nothing is stored.

        Notes of other `scopes` are not logged, so no rerun has them.

        Args:
            rerun: Does the task again with the prompt that it is given, and returns the reward.
            budget: The most times to call it.

        Raises:
            NotFoundError: This scope has no such recall.
        """
        return blame.blame(self.get_recall(recall_id), rerun, budget)

    def impact(self) -> "casenote.Impact":
        """Each plan's record, and what memory adds to the reward. A memory that harms is no longer served."""
        return impact.measure_impact(self._context)

    def unblock(self, id: str) -> None:
        """Serve a blocked memory again. Only later outcomes can block it anew."""
        bank.unblock(self._context, id)

    def block(self, id: str) -> None:
        """Reverse `unblock`."""
        bank.block(self._context, id)

    def lessons(self, *, limit: int | None = None, offset: int = 0) -> "builtins.list[casenote.Lesson]":
        """What the model drew from failures beside successes, the latest first. `enrich` has it write them."""
        return bank.list_lessons(self._context, limit, offset)

    def delete_lesson(self, id: str) -> None:
        """Erase a lesson with its earlier wordings.

        Raises:
            NotFoundError: This scope has no such lesson.
        """
        bank.delete_lesson(self._context, id)

    def train(self, *, every: int | None = None) -> "casenote.TrainReport":
        """Fit the retriever, and use it if it chooses cases better than the one in use.

        Args:
            every: Feedback in this scope also retrains after each that many outcomes; 0 stops that.
        """
        return bank.train(self._context, every)

    def checkpoints(self) -> "builtins.list[casenote.Checkpoint]":
        """The trained retrievers, the latest first."""
        return bank.list_checkpoints(self._context)

    def rollback(self, to: str | None = None) -> "casenote.Checkpoint | None":
        """Go back to the retriever before the one in use. Returns the one now in use, or None for similarity.

        Args:
            to: A checkpoint's id, or "similarity".
        """
        return bank.rollback(self._context, to)

    # An agent's runs

    def add_run(self, run: "casenote.Run") -> None:
        """Store a run, as `Agent` does. Its id is that of the recall that it was shown.

        Raises:
            ConflictError: A run has that id already.
        """
        runs.save_run(self._context, run)

    def runs(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        query: str | None = None,
        status: str | None = None,
        rated: bool | None = None,
    ) -> "builtins.list[casenote.Run]":
        """The stored runs, the latest first.

        Args:
            query: Only runs whose task, plan, answer or error has each of these words.
            status: Only those that were "answered", "stopped" or "failed".
            rated: Only those with a reward, or only those without.
        """
        return runs.list_runs(self._context, limit, offset, query, status, rated)

    def run(self, id: str) -> "casenote.Run":
        """One stored run.

        Raises:
            NotFoundError: This scope has no such run.
        """
        return runs.get_run(self._context, id)

    def rate(
        self, run_id: str, reward: float, *, lesson: str | None = None, reason: str | None = None, replace: bool = False
    ) -> "casenote.Run":
        """Give a run its reward, from 0 to 1, and store its task and plan as a case.

        Args:
            replace: Correct an earlier rating.

        Raises:
            NotFoundError: This scope has no such run.
            ConflictError: It is already rated.
        """
        return runs.rate_run(
            self._context, run_id, {"reward": reward, "lesson": lesson, "reason": reason}, correct=replace
        )

    # Items: values that a program keeps, such as a framework's session

    def put_items(self, collection: str, values: Mapping[str, Any], *, notes: Mapping[str, str] | None = None) -> None:
        """Keep JSON values under their keys, unindexed and exactly as given. A key that exists keeps its place.

        Args:
            notes: For a key, the id of a note that stands for its item in search. Erasing one erases the other.

        Raises:
            NotFoundError: One of `notes` is not a note of this scope.
        """
        items.put(self._context, collection, values, notes)

    def get_items(
        self,
        collection: str,
        keys: Iterable[str] | None = None,
        *,
        limit: int | None = None,
        offset: int = 0,
        reverse: bool = False,
    ) -> "builtins.list[casenote.Item]":
        """A collection's items, or those of `keys` that exist: the first put first, or with `reverse` the last."""
        return items.get(self._context, collection, keys, limit, offset, reverse=reverse)

    def delete_items(self, collection: str, keys: Iterable[str] | None = None) -> int:
        """Erase a collection's items, or those of `keys`, and their notes, all at once. Returns how many there were."""
        return items.delete(self._context, collection, keys)

    # Files

    def import_file(
        self,
        *paths: PathLike,
        format: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        text_column: str | None = None,
        me: str | None = None,
        scrub: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> "casenote.ImportReport":
        """Import files, folders or a service's zip. Importing again adds only what is new.

        Args:
            format: By default, told from each file's name and content.
            encoding: The text encoding. By default, detected.
            date_order: "dmy" or "mdy": how to read a date like 01/02/2024.
            text_column: The column or key that holds the text.
            me: In chats between people, the author whose messages get the role "user".
            scrub: Take keys, tokens, passwords and anything in `<private>` out of the text.
            dry_run: Store nothing, and report three sample notes.
            progress: Is told how many items are done, and of how many.

        Raises:
            InputError: A file that was named cannot be read; nothing is stored. In a folder that is a warning.
        """
        from casenote.files import importing
        from casenote.files.source import Options

        zone, named = self._context.settings.timezone, self._context.scope_was_named
        options = Options(format, encoding, date_order, text_column, me, scrub, zone, named)
        return importing.import_files(self._context, paths, options, progress, dry_run=dry_run)

    def import_bytes(
        self,
        content: bytes,
        *,
        tabular: bool = False,
        keep_scopes: bool = False,
        date_order: str | None = None,
        text_column: str | None = None,
        me: str | None = None,
        scrub: bool = False,
        dry_run: bool = False,
    ) -> "casenote.ImportReport":
        """Import an upload, as `import_file` would. Its tokens are left out.

        Args:
            content: JSON Lines, JSON, a WhatsApp chat, a service's zip, or an image.
            tabular: It is CSV or TSV instead.
            keep_scopes: A row that names a scope goes there. Otherwise every row goes to this scope.
        """
        from casenote.files import importing
        from casenote.files.source import Options

        options = Options(
            "csv" if tabular else None, None, date_order, text_column, me, scrub, self._context.settings.timezone
        )
        return importing.import_bytes(self._context, content, options, keep_scopes=keep_scopes, dry_run=dry_run)

    def export(self, target: PathLike | TextIO, *, all_scopes: bool = False, format: str = "jsonl") -> int:
        """Write this scope as JSON Lines to a path or a text stream. Returns the row count.

        Args:
            all_scopes: Write the whole store, hashed tokens included.
            format: "jsonl", or the shape of one of Memento's files: "memento-memory", "memento-memo" or
                "memento-training".
        """
        from casenote.files import exporting

        return exporting.export(self._context, target, all_scopes=all_scopes, format=format)

    # Upkeep

    @property
    def model(self) -> Model | None:
        """The LLM that was named, if any."""
        return self._context.model

    def enrich(
        self,
        *,
        workers: int | None = None,
        limit: int | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> "casenote.EnrichReport":
        """Have the model describe and link this scope's notes that it has not yet seen. With no model, do nothing.

        A model's failure is reported, not raised, and its note stays queued.

        Args:
            workers: How many requests run at once.
            limit: The most requests to make. With 0, all is left to a background worker, failures included.
            progress: Is told how many are done, and of how many.
        """
        return running.enrich(self._context, workers, limit, progress)

    def enrich_in_background(self, *, workers: int | None = None) -> "running.Worker":
        """Keep every scope's queue drained, until the result's `stop()` or the end of its `with` block."""
        return running.start_worker(self._context, workers)

    def queue_status(self) -> "casenote.QueueStatus":
        """How enrichment stands in this scope, with its errors and its cost."""
        return running.status(self._context)

    def tidy(
        self,
        apply: bool = False,
        *,
        only: Iterable[str] | None = None,
        reject: Iterable[str] | None = None,
        restore: Iterable[str] | None = None,
        unused_days: int = UNUSED_DAYS,
    ) -> "builtins.list[casenote.Proposal]":
        """Propose merges, summaries (with a model), retirements and compression of cases.

        Args:
            apply: Also make them. Each can be undone.
            only: The ids of the proposals to take.
            reject: The ids of proposals never to make again.
            restore: The ids of `rejections` to take back.
            unused_days: Retire notes that were not served for this long.

        Raises:
            NotFoundError: An id is not that of a present proposal.
        """
        return tidying.tidy(
            self._context, apply=apply, only=only, reject=reject, restore=restore, unused_days=unused_days
        )

    def rejections(self) -> "builtins.list[casenote.Proposal]":
        """The proposals that were rejected or undone, and so are not made again."""
        return tidying.rejections(self._context)

    # Scopes, and the whole store

    @property
    def scope(self) -> str:
        """Whose memory this is."""
        return self._context.scope

    def scoped(self, scope: str, *, read_only: bool = False, allowed: Callable[[str], bool] | None = None) -> Self:
        """Another scope on the same store and models. It stays open until the first `Memory` closes.

        Args:
            read_only: Every write through it, or through a scope of it, raises `ReadOnlyError`.
            allowed: Says which scopes it may reach, as `Token.covers` does. Any other raises `AccessError`.
        """
        return self._view(self._context.scoped(scope, read_only=read_only, allowed=allowed))

    def once(self, key: str) -> Self:
        """This memory, for one write that may be a retry. For a day, another under `key` raises `ConflictError`."""
        return self._view(self._context.once(key))

    def scopes(self, prefix: str = "") -> builtins.list[str]:
        """The names of the store's scopes that start with `prefix`, sorted."""
        return maintenance.scope_names(self._context, prefix)

    def stats(self) -> "casenote.Stats":
        """How much this scope holds."""
        return maintenance.stats(self._context)

    def delete_scope(self) -> None:
        """Erase everything in this scope except its tokens. It cannot be undone."""
        maintenance.delete_scope(self._context)

    @property
    def tokens(self) -> "access.Tokens":
        """The bearer tokens that a server of this store accepts."""
        return access.Tokens(self._context)

    def reembed(
        self, embedder: EmbedderChoice | None = None, *, progress: Callable[[int], object] | None = None
    ) -> None:
        """Rebuild the index of every scope. If this is interrupted, run it again.

        Args:
            embedder: Another embedder to switch to.
            progress: Is told how many more items are done.
        """
        maintenance.reembed(self._context, embedder, progress)

    def backup(self, path: PathLike) -> None:
        """Copy one consistent state of the whole store to a new SQLite file, while writers go on."""
        maintenance.backup(self._context, path)

    def _view(self, context: Context) -> Self:
        view: Self = copy.copy(self)
        view._context, view._owner = context, self._owner or self
        return view
