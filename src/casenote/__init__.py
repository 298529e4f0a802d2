"""Memory for LLM agents that learns what helped.

The public interface is the names in `__all__`, `casenote.testing` and `casenote.compat.amem`.
"""

from typing import TYPE_CHECKING

from casenote.errors import (
    AccessError,
    CasenoteError,
    ConflictError,
    EmbedderError,
    InputError,
    ModelError,
    NotFoundError,
    ReadOnlyError,
    StoreError,
)
from casenote.lazy import lazy_names

# Each record takes a millisecond to define, and few programs need them all.
if TYPE_CHECKING:
    from casenote.agent.agent import Agent
    from casenote.agent.limits import Limits
    from casenote.agent.tools.tool import Tool
    from casenote.aio import AsyncMemory
    from casenote.embedding.base import Embedder
    from casenote.llm import Message, Model, Reply, ToolCall, ToolSpec, Usage
    from casenote.llm.openai_model import OpenAIModel
    from casenote.memory import Memory
    from casenote.records.access import Stats, Token
    from casenote.records.cases import Case, Exposure, Lesson, Line, LoggedRecall, PlanEvidence, Recall
    from casenote.records.forgetting import Forgotten, ForgottenItem
    from casenote.records.images import Image
    from casenote.records.impact import Blame, CurvePoint, Effect, Impact, PlanRecord
    from casenote.records.imports import ImportReport, Sample
    from casenote.records.items import Item
    from casenote.records.notes import Description, Hit, Link, Note
    from casenote.records.revisions import Consequences, Revision
    from casenote.records.runs import Run, RunUsage, Step
    from casenote.records.statements import Profile, Statement
    from casenote.records.training import Checkpoint, TrainReport
    from casenote.records.upkeep import EnrichReport, Proposal, QueueStatus
    from casenote.remote.client import Client
else:
    _HOMES = {
        "agent.agent": "Agent",
        "agent.limits": "Limits",
        "agent.tools.tool": "Tool",
        "aio": "AsyncMemory",
        "embedding.base": "Embedder",
        "llm": "Message Model Reply ToolCall ToolSpec Usage",
        "llm.openai_model": "OpenAIModel",
        "memory": "Memory",
        "records.access": "Stats Token",
        "records.cases": "Case Exposure Lesson Line LoggedRecall PlanEvidence Recall",
        "records.forgetting": "Forgotten ForgottenItem",
        "records.images": "Image",
        "records.impact": "Blame CurvePoint Effect Impact PlanRecord",
        "records.imports": "ImportReport Sample",
        "records.items": "Item",
        "records.notes": "Description Hit Link Note",
        "records.revisions": "Consequences Revision",
        "records.runs": "Run RunUsage Step",
        "records.statements": "Profile Statement",
        "records.training": "Checkpoint TrainReport",
        "records.upkeep": "EnrichReport Proposal QueueStatus",
        "remote.client": "Client",
    }
    __getattr__ = lazy_names(__name__, _HOMES)

    def __dir__() -> list[str]:
        return list({*globals(), *__all__})


__all__ = [
    "AccessError",
    "Agent",
    "AsyncMemory",
    "Case",
    "Blame",
    "Consequences",
    "Exposure",
    "Lesson",
    "Line",
    "LoggedRecall",
    "PlanEvidence",
    "PlanRecord",
    "CasenoteError",
    "Checkpoint",
    "Client",
    "ConflictError",
    "CurvePoint",
    "Description",
    "Effect",
    "Embedder",
    "EmbedderError",
    "EnrichReport",
    "Forgotten",
    "ForgottenItem",
    "Hit",
    "Image",
    "Impact",
    "ImportReport",
    "InputError",
    "Item",
    "Limits",
    "Link",
    "Memory",
    "Message",
    "Model",
    "ModelError",
    "NotFoundError",
    "Note",
    "OpenAIModel",
    "Profile",
    "Proposal",
    "QueueStatus",
    "ReadOnlyError",
    "Recall",
    "Reply",
    "Revision",
    "Run",
    "RunUsage",
    "Sample",
    "Statement",
    "Stats",
    "Step",
    "StoreError",
    "Token",
    "Tool",
    "ToolCall",
    "ToolSpec",
    "TrainReport",
    "Usage",
]
