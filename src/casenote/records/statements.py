"""What notes state, and the profile that the current statements make up."""

from dataclasses import dataclass
from datetime import datetime

FACT, PREFERENCE, INSTRUCTION = STATEMENT_KINDS = ("fact", "preference", "instruction")


@dataclass(frozen=True, slots=True)
class Statement:
    """`note` is the id of its source. A `standing` one is in every recall's prompt.

    `earlier` holds the statements that it replaced, the latest first.
    """

    id: str
    text: str
    kind: str
    note: str
    time: datetime
    author: str | None = None
    standing: bool = False
    earlier: tuple["Statement", ...] = ()


@dataclass(frozen=True, slots=True)
class Profile:
    """What holds now, the latest first. `prompt` is the same as text for a model."""

    facts: tuple[Statement, ...]
    preferences: tuple[Statement, ...]
    instructions: tuple[Statement, ...]
    prompt: str
