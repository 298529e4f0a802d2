"""Model calls. `structured` loads pydantic, so it is imported by its own name."""

from casenote.llm.calls import call_model, require_model, resolve_model
from casenote.llm.media import image_url, transcribe
from casenote.llm.model import (
    BadReplyError,
    CallError,
    Message,
    Model,
    Reply,
    ToolCall,
    ToolSpec,
    UnavailableError,
    Usage,
)
from casenote.llm.openai_model import OpenAIModel

__all__ = [
    "BadReplyError",
    "CallError",
    "Message",
    "Model",
    "OpenAIModel",
    "Reply",
    "ToolCall",
    "ToolSpec",
    "UnavailableError",
    "Usage",
    "call_model",
    "image_url",
    "require_model",
    "resolve_model",
    "transcribe",
]
