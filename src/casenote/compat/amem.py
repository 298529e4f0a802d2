"""A-MEM's interface over `Memory`: `from casenote.compat.amem import AgenticMemorySystem`."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from casenote.compat.amem_notes import NO_CONTEXT, MemoryNote, from_note, given_links, to_fields
from casenote.context import Context
from casenote.errors import InputError, ModelError, NotFoundError
from casenote.jobs.running import enrich_note
from casenote.limits import MAX_QUERY_CHARS, check_count, check_text
from casenote.llm import Model, OpenAIModel, resolve_model
from casenote.memory import Memory
from casenote.notes.editing import relate
from casenote.notes.history import has_evolved
from casenote.records.notes import Description, Hit, Note
from casenote.settings import DEFAULT_SCOPE, Settings

__all__ = ["AgenticMemorySystem", "MemoryNote"]

_log = logging.getLogger("casenote")
_SEARCH_KEYS = ("id", "content", "context", "keywords")
_AGENTIC_KEYS = (*_SEARCH_KEYS, "tags", "timestamp", "category")


class AgenticMemorySystem:
    """In memory, unless `db` names a store. `llm_model` is a name or a `Model`; with none, no LLM is called."""

    def __init__(
        self,
        model_name: str = "all-MiniLM-L6-v2",
        llm_backend: str = "openai",
        llm_model: str | Model | None = None,
        evo_threshold: int = 100,
        api_key: str | None = None,
        *,
        db: str | os.PathLike[str] = ":memory:",
        scope: str = DEFAULT_SCOPE,
    ) -> None:
        self.model_name = model_name
        self.evo_threshold = evo_threshold  # The index is always current, so there is nothing for it to trigger.
        self._context = Context.open(db, scope=scope, llm=_model(llm_backend, llm_model, api_key), embedder=model_name)
        self.memory = Memory(self._context)
        self.memories: Mapping[str, MemoryNote] = _Memories(self)

    def add_note(self, content: str, time: str | None = None, **fields: Any) -> str:
        """Store a note, evolve it and its neighbours, and return its id."""
        if time is not None:
            fields["timestamp"] = time
        note_id = MemoryNote(content, **fields).id
        self.memory.add(id=note_id, **to_fields({"content": content, **fields}))
        if fields.get("links"):
            self._link(note_id, [])
        self._evolve(note_id)
        return note_id

    def read(self, memory_id: str) -> MemoryNote | None:
        note = self._find(memory_id)
        return self._shaped(note) if note else None

    def update(self, memory_id: str, **fields: Any) -> bool:
        """False if the id is unknown. As in A-MEM, a name that is no field of a note is ignored."""
        note = self._find(memory_id)
        if note:
            self.memory.update(memory_id, **to_fields(fields, note))
            if "links" in fields:
                self._link(memory_id, given_links(note))
            self._evolve(memory_id)
        return note is not None

    def delete(self, memory_id: str) -> bool:
        note = self._find(memory_id)
        if note:
            self.memory.delete(memory_id)
        return note is not None

    def search(self, query: str, k: int = 5) -> list[dict[str, Any]]:
        """The best first. A higher score is better."""
        return [{**self._row(hit.note, _SEARCH_KEYS), "score": hit.score} for hit in self._hits(query, k)]

    def search_agentic(self, query: str, k: int = 5) -> list[dict[str, Any]]:
        """`is_neighbor` marks a note that a link from another hit led to."""
        return [
            {**self._row(hit.note, _AGENTIC_KEYS), "is_neighbor": hit.via is not None, "score": hit.score}
            for hit in self._hits(query, k)
        ]

    def find_related_memories(self, query: str, k: int = 5) -> tuple[str, list[int]]:
        """One numbered line for each hit, and those numbers."""
        lines = [_line(self._shaped(hit.note)) for hit in self._hits(query, k)]
        return "".join(f"memory index:{position}\t{line}" for position, line in enumerate(lines)), list(
            range(len(lines))
        )

    def find_related_memories_raw(self, query: str, k: int = 5) -> str:
        """One line for each hit, followed by up to `k` of the notes that it links to."""
        found: dict[str, MemoryNote] = {}
        for hit in self._hits(query, k):
            note = found.setdefault(hit.note.id, self._shaped(hit.note))
            for linked in [other for other in map(self.read, note.links) if other][:k]:
                found.setdefault(linked.id, linked)
        return "".join(map(_line, found.values()))

    def process_memory(self, note: MemoryNote) -> tuple[bool, MemoryNote]:
        """Evolve a note, storing it if it is new. True if the model linked it or updated a neighbour."""
        if self._find(note.id) is None:
            untouched = asdict(MemoryNote(note.content, id=note.id))
            self.add_note(
                id=note.id, content=note.content, **{k: v for k, v in asdict(note).items() if v != untouched[k]}
            )
        else:
            self._evolve(note.id)
        return has_evolved(self._context, note.id), self.memories[note.id]

    def analyze_content(self, content: str) -> dict[str, Any]:
        """The model's keywords, context and tags for a text, which is not stored."""
        check_text(content, "content")
        described = Description()
        if model := self.memory.model:
            from casenote.notes.enrichment.job import describe

            try:
                described = describe(model, content)
            except ModelError as error:
                _log.warning("the content was not analysed: %s", error)
        return {
            "keywords": list(described.keywords),
            "context": described.context or NO_CONTEXT,
            "tags": list(described.tags),
        }

    def consolidate_memories(self) -> None:
        """Catch up on the model's work that failed or was never done."""
        _warn(self.memory.enrich(workers=1).errors)

    def _link(self, note_id: str, earlier: list[str]) -> None:
        """Keep real links, which search follows, to those of the caller's ids that exist."""
        note = self._find(note_id)
        relate(self._context, note_id, given_links(note) if note else [], earlier)

    def _evolve(self, note_id: str) -> None:
        _warn(enrich_note(self._context, note_id).errors)

    def _hits(self, query: str, k: int) -> list[Hit]:
        # A-MEM's callers search with a note's whole content.
        query = query[:MAX_QUERY_CHARS] if isinstance(query, str) else query
        return self.memory.search(query, k) if check_count(k, "k", least=0) else []

    def _find(self, memory_id: object) -> Note | None:
        try:
            found = self.memory.get(memory_id) if isinstance(memory_id, str) else None
        except (InputError, NotFoundError):
            return None
        return found if isinstance(found, Note) else None

    def _shaped(self, note: Note) -> MemoryNote:
        return from_note(note, self.memory.history(note.id))

    def _row(self, note: Note, keys: tuple[str, ...]) -> dict[str, Any]:
        shaped = from_note(note, ())
        return {key: getattr(shaped, key) for key in keys}


class _Memories(Mapping[str, MemoryNote]):
    """A live view of the notes, by id, in the order they were added."""

    def __init__(self, system: AgenticMemorySystem) -> None:
        self._system = system

    def __getitem__(self, memory_id: str) -> MemoryNote:
        if note := self._system.read(memory_id):
            return note
        raise KeyError(memory_id)

    def __iter__(self) -> Iterator[str]:
        return (note.id for note in reversed(self._system.memory.list()))

    def __len__(self) -> int:
        return self._system.memory.count()


def _model(backend: str, model: str | Model | None, api_key: str | None) -> Model | None:
    if backend not in ("openai", "ollama"):
        raise InputError(f"llm_backend must be 'openai' or 'ollama', not {backend!r:.40}")
    settings = Settings.read()
    name = settings.model if model is None else model
    if not name or not isinstance(name, str):
        return resolve_model(name, settings)
    if backend == "openai":
        return OpenAIModel(name, api_key=api_key, _settings=settings)
    host = (settings.ollama_host or "localhost").rstrip("/").removesuffix("/v1")
    if "://" not in host:
        host = f"http://{host}" if ":" in host else f"http://{host}:11434"
    # A key of its own, so that OPENAI_API_KEY is not sent there.
    return OpenAIModel(name, base_url=f"{host}/v1", api_key=api_key or "ollama", _settings=settings)


def _line(note: MemoryNote) -> str:
    parts = (
        f"talk start time:{note.timestamp}",
        *(f"memory {name}: {getattr(note, name)}" for name in ("content", "context", "keywords", "tags")),
    )
    return "\t".join(parts) + "\n"


def _warn(errors: Mapping[str, str]) -> None:
    for note_id, error in errors.items():
        _log.warning("note %s is stored, but has not evolved: %s", note_id, error)
