"""What enrichment and tidying report."""

from dataclasses import dataclass, field
from typing import Literal

ProposalKind = Literal["merge", "summarize", "retire", "compress"]


@dataclass(frozen=True, slots=True)
class EnrichReport:
    """One run. `errors` maps each failed note's or case's id to its error. `remaining` counts all work still queued."""

    enriched: int = 0
    failed: int = 0
    remaining: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    errors: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class QueueStatus:
    """A scope's notes by the state of their enrichment, and what has been spent on them.

    `unqueued` notes were added while no model was named. `errors` maps item ids to the latest failures. Of the
    `failed` ones, the background worker has `given_up` on some; `enrich` tries those again.
    """

    waiting: int
    running: int
    failed: int
    done: int
    unqueued: int
    calls: int
    input_tokens: int
    output_tokens: int
    errors: dict[str, str]
    given_up: int = 0


@dataclass(frozen=True, slots=True)
class Proposal:
    """One step of tidying. Its `id` stays the same for as long as its items do.

    `ids` are the notes to retire, merge or summarize, or the cases to compress. `keep` is the item that they go
    into. Once it is applied, `revision_id` undoes it; if applying failed, `error` says why.
    """

    id: str
    kind: ProposalKind
    ids: tuple[str, ...]
    keep: str | None
    reason: str
    revision_id: str | None = None
    error: str | None = None
