"""What a model is, and which one was named. Opening a store needs no more of this package."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from casenote import llm
from casenote.errors import InputError
from casenote.settings import Settings


@runtime_checkable
class Model(Protocol):
    """An LLM: any object with a `name` and a `complete` that several threads may call at once."""

    @property
    def name(self) -> str: ...

    def complete(
        self,
        messages: "Sequence[llm.Message]",
        *,
        schema: Mapping[str, Any] | None = None,
        tools: "Sequence[llm.ToolSpec]" = (),
        max_tokens: int | None = None,
    ) -> "llm.Reply":
        """Answer `messages`.

        `schema` is the JSON Schema that the text should follow. A model may ignore it: the prompt also
        describes the shape, and the reply is validated.
        """
        ...


def resolve_model(choice: str | Model | None, settings: Settings | None = None) -> Model | None:
    """The model that the argument names, else CASENOTE_MODEL's, else None. A key alone names nothing."""
    if choice is None or isinstance(choice, str):
        settings = settings or Settings.read()
        name = ((settings.model or "") if choice is None else choice).strip()
        if not name:
            return None
        from casenote.llm.openai_model import OpenAIModel

        return OpenAIModel(name, _settings=settings)
    if not isinstance(choice, Model) or not isinstance(choice.name, str):
        raise InputError(
            f"llm must be a model's name, or an object with `name` and `complete`, not {type(choice).__name__}"
        )
    return choice
