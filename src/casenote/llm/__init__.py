"""Model calls. `structured` loads pydantic, so it is imported by its own name."""

from typing import TYPE_CHECKING

from casenote.lazy import lazy_names
from casenote.llm.calls import call_model, require_model, resolve_model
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

if TYPE_CHECKING:
    from casenote.llm.media import image_url, transcribe
    from casenote.llm.openai_model import OpenAIModel
else:
    _LAZY = {
        "OpenAIModel": f"{__name__}.openai_model",
        "image_url": f"{__name__}.media",
        "transcribe": f"{__name__}.media",
    }
    __getattr__ = lazy_names(__name__, _LAZY)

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
