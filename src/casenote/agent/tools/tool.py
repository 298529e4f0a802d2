"""A tool: a function, and what a model needs to know to call it."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from casenote.errors import InputError

MAX_NAME_CHARS = 64
NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")  # What providers refuse in a function's name.


@dataclass(frozen=True)
class ToolResult:
    """`notes` are the ids of the notes that `text` quotes."""

    text: str
    is_error: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tool:
    """`function` may be async. It gets the arguments that `parameters`, a JSON schema, describes."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= MAX_NAME_CHARS or NOT_IN_NAMES.search(self.name):
            raise InputError(
                f"a tool's name must be 1 to {MAX_NAME_CHARS} letters, digits, _ or -, not {self.name!r:.80}"
            )

    @classmethod
    def from_function(cls, function: Callable[..., Any], name: str | None = None) -> "Tool":
        """The docstring's first paragraph describes the tool. Arguments are converted to the type hints."""
        import pydantic

        if not callable(function):
            raise InputError(f"a tool must be a function or a Tool, not {type(function).__name__}")
        original = getattr(function, "func", function)  # A functools.partial has no name of its own.
        name = name or getattr(original, "__name__", type(original).__name__)
        try:
            model = _arguments_model(function)
            schema = _without_titles(model.model_json_schema())
        except (pydantic.PydanticUserError, NameError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"cannot make a tool of {name}; give it plain type hints ({reason})") from None

        def call(**arguments: Any) -> Any:
            try:
                checked = model.model_validate(arguments)
            except pydantic.ValidationError as error:
                faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
                raise InputError("; ".join(faults)) from None
            return function(**{str(field.alias): getattr(checked, key) for key, field in model.model_fields.items()})

        summary = (inspect.getdoc(original) or "").partition("\n\n")[0]
        return cls(name, " ".join(summary.split()), schema, call)


def _arguments_model(function: Callable[..., Any]) -> Any:
    import pydantic

    fields: dict[str, Any] = {}
    for index, parameter in enumerate(inspect.signature(function, eval_str=True).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise InputError(f"{parameter.name} cannot be passed by keyword")
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            # Aliases let parameters have names that pydantic reserves, such as `json` or `schema`.
            fields[f"field{index}"] = (hint, pydantic.Field(default, alias=parameter.name))
    config = pydantic.ConfigDict(coerce_numbers_to_str=True, extra="forbid")
    return pydantic.create_model("Arguments", __config__=config, **fields)


def _without_titles(schema: dict[str, Any]) -> dict[str, Any]:
    """Titles only repeat the names, and a model pays for each token."""
    for part in (schema, *schema.get("$defs", {}).values()):
        for described in (part, *part.get("properties", {}).values()):
            described.pop("title", None)
    del schema["additionalProperties"]
    return schema
