"""Every setting, declared once. A value comes from the environment, then a `.env` file, then the default."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

from casenote.errors import InputError
from casenote.times import parse_zone

T = TypeVar("T")

DEFAULT_SCOPE = "default"
ENV_FILE = "CASENOTE_ENV_FILE"


@dataclass(frozen=True)
class Setting(Generic[T]):
    """It is parsed when it is asked for, so a bad value stops only the work that needs it.

    `variables` are the setting's name and then its aliases. `parse` raises `ValueError` unless the text is `expected`.
    """

    variables: tuple[str, ...]
    parse: Callable[[str], T]
    default: T
    expected: str = "text"

    def __get__(self, settings: "Settings", owner: type) -> T:
        for name in self.variables:
            if text := settings.variable(name):
                try:
                    return self.parse(text)
                except ValueError:
                    raise InputError(f"{name} must be {self.expected}, not {text!r:.40}") from None
        return self.default


def _text(*variables: str) -> Setting[str | None]:
    return Setting(variables, str, None)


def _count(variable: str, default: T) -> Setting[int | T]:
    return Setting((variable,), _whole_number, default, "a whole number")


def _whole_number(text: str) -> int:
    if not text.strip().isdecimal():
        raise ValueError(text)
    return int(text)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


SECONDS = "a number of seconds above 0 and up to 86,400"


def seconds(value: float | str) -> float:
    if not 0 < float(value) <= 86_400:
        raise ValueError(value)
    return float(value)


@dataclass(frozen=True)
class Settings:
    """The environment and the working folder's `.env` file, as `read` found them. An argument outranks both."""

    db = _text("CASENOTE_DB")
    url = _text("CASENOTE_URL")
    token = _text("CASENOTE_TOKEN")
    scope = _text("CASENOTE_SCOPE")
    timezone = Setting[tzinfo](("CASENOTE_TIMEZONE",), parse_zone, UTC, "a time zone such as Europe/Berlin")
    pool_size = _count("CASENOTE_POOL_SIZE", 10)
    embedder = _text("CASENOTE_EMBEDDER")
    embedder_url = _text("CASENOTE_EMBEDDER_URL")

    model = _text("CASENOTE_MODEL")
    # A small model on two cores reads a 4,000-token prompt in about six minutes.
    timeout = Setting(("CASENOTE_TIMEOUT",), seconds, 600.0, SECONDS)
    workers = _count("CASENOTE_WORKERS", 4)
    openai_url = _text("OPENAI_BASE_URL")
    openai_key = _text("OPENAI_API_KEY")
    azure_url = _text("AZURE_OPENAI_ENDPOINT")
    azure_key = _text("AZURE_OPENAI_API_KEY")
    azure_version = _text("OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION")
    ollama_host = _text("OLLAMA_API_BASE", "OLLAMA_HOST")

    top_k = _count("MEMORY_TOP_K", 4)
    max_successes = _count("MEMORY_MAX_POS_EXAMPLES", None)
    max_failures = _count("MEMORY_MAX_NEG_EXAMPLES", None)
    case_similarity = Setting(("CASENOTE_CASE_SIMILARITY",), float, 0.3, "a cosine such as 0.3")

    planner_model = _text("META_MODEL")
    executor_model = _text("EXEC_MODEL")
    judge_model = _text("JUDGE_MODEL")
    vision_model = _text("CASENOTE_VISION_MODEL")
    ocr = _count("CASENOTE_OCR", 1)
    audio_model = _text("CASENOTE_AUDIO_MODEL")
    audio_url = _text("CASENOTE_AUDIO_BASE_URL")
    audio_key = _text("CASENOTE_AUDIO_API_KEY")
    searxng_url = _text("SEARXNG_URL", "SEARXNG_HOST")
    serpapi_key = _text("SERPAPI_API_KEY")
    allow_private: ClassVar[Setting[tuple[str, ...]]] = Setting[tuple[str, ...]](
        ("CASENOTE_ALLOW_PRIVATE",), _words, ()
    )
    _sandbox = _text("CASENOTE_SANDBOX")

    # Kept out of the repr, since they hold keys.
    _environment: Mapping[str, str] = field(repr=False)
    _file: Mapping[str, str | None] = field(repr=False)
    _file_fault: str | None = None

    @classmethod
    def read(cls) -> Self:
        """The `.env` file, or the one that CASENOTE_ENV_FILE names, is never loaded into the caller's environment."""
        path = Path(os.environ.get(ENV_FILE) or ".env")
        if not path.is_file():
            return cls(dict(os.environ), {})
        from dotenv import dotenv_values

        try:
            return cls(dict(os.environ), dotenv_values(path, encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            return cls(dict(os.environ), {}, f"cannot read {path.resolve()} as UTF-8 text: {error}")

    def variable(self, name: str) -> str | None:
        """Any variable's text, such as one that a user's file refers to. An empty one counts as unset."""
        if text := self._environment.get(name.upper() if os.name == "nt" else name):
            return text
        if self._file_fault:
            raise InputError(self._file_fault)
        return self._file.get(name) or None

    @property
    def sandbox(self) -> str:
        # A .env file can come with a download, or be written by a tool.
        if self._sandbox == "host" and self._environment.get("CASENOTE_SANDBOX") != "host":
            raise InputError("a .env file cannot set CASENOTE_SANDBOX=host; set it in the environment instead")
        return self._sandbox or "auto"

    def provider_variables(self) -> dict[str, str | None]:
        """Those that say where the models are, to hand to another process."""
        wanted = ("openai_url", "openai_key", "azure_url", "azure_key", "azure_version", "embedder_url")
        return {name: self.variable(name) for setting in wanted for name in vars(Settings)[setting].variables}

    def database_location(self, given: str | os.PathLike[str] | None = None) -> str:
        location = self.db if given is None else os.fspath(given)
        if location is not None:
            return location
        import platformdirs

        return str(platformdirs.user_data_path("casenote") / "memory.db")
