"""Notes and their fields, the links between them, and search hits."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, Self

from casenote.errors import InputError
from casenote.limits import MAX_CONTEXT_CHARS, check_flag, check_json_object, check_names, check_optional, check_text
from casenote.records.images import Image, check_exported
from casenote.times import now, parse_time

SUPERSEDES = "supersedes"
ROLES = ("user", "assistant", "tool", "system", "participant")
AUTOMATIC_KINDS = ["name", "similar"]  # of links


@dataclass(frozen=True, slots=True)
class Link:
    """A link as one of its notes sees it: `target` is the other note, and `incoming` means it starts there."""

    target: str
    kind: str
    reason: str
    strength: float
    incoming: bool = False


@dataclass(frozen=True, slots=True)
class Description:
    """What a model wrote about a note."""

    keywords: tuple[str, ...] = ()
    context: str | None = None
    tags: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.keywords or self.context or self.tags)


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """A type of field: how a caller's value is checked, and how one goes to and from JSON.

    An empty value is not stored, and an export has `blank` for it.
    """

    check: Callable[[object, str], Any]
    dump: Callable[[Any], Any] = lambda value: value
    load: Callable[[Any], Any] = lambda value: value
    blank: object = None


def _check_time(value: object, name: str) -> datetime | None:
    return None if value is None else parse_time(value, name)


def check_role(value: object, name: str = "role") -> str | None:
    role = check_optional(value, name)
    if role is not None and role.lower() not in ROLES:
        raise InputError(f"{name} must be one of {', '.join(ROLES)}, not {role!r:.40}")
    return role and role.lower()


def _role_of(author: str | None) -> str | None:
    return role if author and (role := author.lower()) in ROLES else None


def _check_description(value: object, name: str) -> Description:
    parts = check_json_object(value, name)
    return Description(**check_fields({part: parts.get(part) for part in ("keywords", "context", "tags")}))


TEXT = Kind(check_text)
NAME = Kind(check_optional)
SENTENCE = Kind(partial(check_optional, limit=MAX_CONTEXT_CHARS))
TIME = Kind(_check_time, datetime.isoformat, datetime.fromisoformat)
NAMES = Kind(check_names, list, tuple, blank=[])
OBJECT = Kind(check_json_object, blank={})
ROLE = Kind(check_role)
FLAG = Kind(check_flag, blank=False)
_IMAGES = Kind(
    check_exported,
    lambda images: [image.to_json() for image in images],
    lambda images: tuple(map(Image.from_json, images)),
    blank=[],
)
_DESCRIPTION = Kind(
    _check_description,
    lambda derived: _dump(derived, ("keywords", "context", "tags")),
    lambda parts: Description(**_load(parts)),
)


def _declare(kind: Kind, about: str | None = None) -> dict[str, Any]:
    """A field with an `about` is the caller's to give, and that sentence describes it at every way in."""
    return {"kind": kind, "about": about}


@dataclass(frozen=True, slots=True)
class NoteFields:
    """All of a note that a revision can change. The store, exports, REST, MCP and the CLI derive from this."""

    text: str = field(metadata=_declare(TEXT, "What to remember"))
    author: str | None = field(default=None, metadata=_declare(NAME, "Who said it"))
    time: datetime = field(default_factory=now, metadata=_declare(TIME, "When it was said or written"))
    thread: str | None = field(default=None, metadata=_declare(NAME, "The conversation or document that it is part of"))
    keywords: tuple[str, ...] = field(default=(), metadata=_declare(NAMES, "More words to find it by"))
    context: str | None = field(default=None, metadata=_declare(SENTENCE, "One sentence on what it is about"))
    tags: tuple[str, ...] = field(default=(), metadata=_declare(NAMES, "Labels to filter by"))
    category: str | None = field(default=None, metadata=_declare(NAME, "The kind of note, in your own words"))
    source: str | None = field(default=None, metadata=_declare(SENTENCE, "A file or URL that it came from"))
    metadata: dict[str, Any] = field(default_factory=dict, metadata=_declare(OBJECT, "A JSON object to filter by"))
    expires: datetime | None = field(default=None, metadata=_declare(TIME, "When it stops being true"))
    role: str | None = field(default=None, metadata=_declare(ROLE, f"Who is speaking: {', '.join(ROLES)}"))
    pinned: bool = field(default=False, metadata=_declare(FLAG, "Put it in every recall's prompt"))
    images: tuple[Image, ...] = field(default=(), metadata=_declare(_IMAGES))
    derived: Description = field(default=Description(), metadata=_declare(_DESCRIPTION))
    retired: bool = field(default=False, metadata=_declare(FLAG))
    facts: tuple[str, ...] = field(default=(), metadata=_declare(NAMES))  # what a model found stated in it

    def __post_init__(self) -> None:
        if self.role is None:
            object.__setattr__(self, "role", _role_of(self.author))

    @property
    def full_text(self) -> str:
        return _full_text(self.text, self.images)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**_load(values))

    def to_json(self) -> dict[str, Any]:
        """As it is stored. Empty fields are absent, and so is a role that the author implies."""
        values = _dump(self, KINDS)
        if self.role == _role_of(self.author):
            values.pop("role", None)
        return values

    def with_json(self, values: Mapping[str, Any]) -> Self:
        """With these stored values in place of its own. None clears a field."""
        return self.from_json({**self.to_json(), **values})

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """With these results of `check_fields` in place of its own."""
        role = None if self.role == _role_of(self.author) else self.role
        return replace(self, **{"role": role, **values})


KINDS: dict[str, Kind] = {one.name: one.metadata["kind"] for one in dataclasses.fields(NoteFields)}
# The fields that a caller gives, and what each is for.
OWN_FIELDS: dict[str, str] = {
    one.name: about for one in dataclasses.fields(NoteFields) if (about := one.metadata["about"])
}


def check_fields(given: Mapping[str, object]) -> dict[str, Any]:
    """A caller's values, as `NoteFields` holds them."""
    for name in given:
        if name not in OWN_FIELDS:
            raise InputError(f"a note has no field {name!r}; its fields are {', '.join(OWN_FIELDS)}")
    return {name: KINDS[name].check(value, name) for name, value in given.items()}


def _full_text(text: str, images: tuple[Image, ...]) -> str:
    return "\n".join(filter(None, [text, *(image.words for image in images)])) if images else text


def _dump(source: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: KINDS[name].dump(value) for name in names if (value := getattr(source, name))}


def _load(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: KINDS[name].load(value) for name, value in values.items() if value and name in KINDS}


@dataclass(frozen=True, slots=True)
class Note:
    """`keywords`, `context` and `tags` are the caller's own where given, and otherwise from `derived`.

    A `blocked` note was shown to harm, so recall leaves it out.
    """

    id: str
    text: str
    author: str | None
    time: datetime
    thread: str | None
    keywords: tuple[str, ...]
    context: str | None
    tags: tuple[str, ...]
    category: str | None
    source: str | None
    metadata: dict[str, Any]
    expires: datetime | None
    derived: Description
    links: tuple[Link, ...]
    superseded_by: str | None
    retired: bool
    retrieval_count: int
    last_accessed: datetime | None
    created: datetime
    role: str | None = None
    pinned: bool = False
    blocked: bool = False
    images: tuple[Image, ...] = ()

    @property
    def full_text(self) -> str:
        """The text, and then the words of its images. This is what search and `recall` read."""
        return _full_text(self.text, self.images)

    facts: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return hash((self.id, self.text))


@dataclass(frozen=True, slots=True)
class Hit:
    """A higher `score` is better. `via` is the id of the note whose link led to this one.

    `excerpt` is the passage that matched, which for a short note is all of it. `relevance` is the chance that the note
    holds what was asked for; unlike `score`, it means the same on every query. `outdated_parts` are the clauses that
    later notes have replaced, and `outdated` means that little else is left.
    """

    note: Note
    score: float
    why: str
    via: str | None = None
    outdated: bool = False
    excerpt: str = ""
    relevance: float = 0.0
    scope: str = ""
    outdated_parts: tuple[str, ...] = ()
