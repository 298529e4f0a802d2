"""A `Model` for OpenAI and for every server that speaks its API."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from casenote.limits import check_name
from casenote.llm import chat_api, responses_api
from casenote.llm.chat_api import Format
from casenote.llm.endpoint import DEFAULT_RETRIES, Endpoint, Refusal, post
from casenote.llm.model import BadReplyError, Message, Reply, ToolSpec
from casenote.llm.text import one_line
from casenote.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

# Reasoning models count their reasoning against the cap, which callers size for the answer.
REASONING_ALLOWANCE = 4_000
LONG_REASONING_ALLOWANCE = 16_000
_MIN_CONTEXT = 1_000  # tokens; a smaller count is not a full context
_FORMAT_WORDS = ("response_format", "response format", "schema", "json", "items", "minimum", "structured")

_log = logging.getLogger("casenote")


@dataclass(frozen=True)
class _Ask:
    messages: Sequence[Message]
    schema: Mapping[str, Any] | None
    tools: Sequence[ToolSpec]
    max_tokens: int | None


@dataclass(frozen=True)
class _Dialect:
    """What a server takes. It starts as what local ones need, since Ollama ignores what it does not know."""

    responses: bool = False
    may_switch_api: bool = True
    cap_field: str = "max_tokens"
    temperature: bool = True
    format: Format = Format.SCHEMA
    allowance: int = 0

    def after(self, refusal: Refusal, ask: _Ask, is_azure: bool) -> "_Dialect":
        """What to try next; itself if the refusal gives no hint."""
        if self.responses:
            # Azure serves other makers' models on Chat Completions only.
            unserved = refusal.status == 404 or refusal.is_about("not supported", "unsupported", "api-version")
            if self.may_switch_api and is_azure and unserved:
                return replace(self, responses=False, may_switch_api=False)
            return self
        if self.may_switch_api and refusal.is_about("/responses", "responses api"):
            return replace(self, responses=True, may_switch_api=False, allowance=REASONING_ALLOWANCE)
        if self.cap_field == "max_tokens" and refusal.is_about("max_completion_tokens") and refusal.is_about("support"):
            return replace(self, cap_field="max_completion_tokens", allowance=REASONING_ALLOWANCE)
        if self.temperature and refusal.is_about("temperature"):
            return replace(self, temperature=False)
        if ask.schema is not None and self.format < Format.PROMPT and refusal.is_about(*_FORMAT_WORDS):
            return replace(self, format=Format(self.format + 1))
        return self


class OpenAIModel:
    """The model `name` at OpenAI, Azure, Ollama, vLLM, llama.cpp or any compatible `base_url`.

    Arguments left out come from OPENAI_BASE_URL, OPENAI_API_KEY, Azure's variables and CASENOTE_TIMEOUT.
    `timeout` is in seconds for each attempt. Timeouts, rate limits and outages get `retries` more attempts.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = None,
        retries: int = DEFAULT_RETRIES,
        _settings: Settings | None = None,
    ) -> None:
        self.name = check_name(name, "the model's name")
        self._endpoint = Endpoint(_settings or Settings.read(), base_url, api_key, timeout, retries)
        self._dialect = _Dialect(responses=self._endpoint.prefers_responses)
        if self._endpoint.is_openai or self._endpoint.is_azure:
            self._dialect = replace(
                self._dialect, cap_field="max_completion_tokens", temperature=False, allowance=REASONING_ALLOWANCE
            )
        self._warned_of_cut = False

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r}, base_url={self._endpoint.address!r})"

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int | None = None,
    ) -> Reply:
        ask = _Ask(messages, schema, tools, max_tokens)
        return self._endpoint.request(self.name, lambda client: self._negotiate(client, ask))

    def _negotiate(self, client: "OpenAI", ask: _Ask) -> Reply:
        """Only a dialect that got a reply is remembered. Threads need no lock: at worst one learns it again."""
        known = dialect = self._dialect
        while True:
            try:
                reply, needs_room = self._send(client, ask, dialect)
                break
            except Refusal as refusal:
                refused, dialect = dialect, dialect.after(refusal, ask, self._endpoint.is_azure)
                if dialect == refused:
                    raise
        if needs_room:
            roomier = replace(dialect, allowance=_next_allowance(dialect.allowance))
            with suppress(Refusal):  # The larger cap may be past the model's limit.
                again, _ = self._send(client, ask, roomier)
                reply = replace(again, usage=reply.usage + again.usage)
                dialect = dialect if again.truncated else roomier
        if dialect != known:
            self._dialect = dialect
        self._warn_if_cut(ask, reply)
        return reply

    def _send(self, client: "OpenAI", ask: _Ask, dialect: _Dialect) -> tuple[Reply, bool]:
        """The reply, and whether a larger cap might let it finish."""
        cap_field = "max_output_tokens" if dialect.responses else dialect.cap_field
        options: dict[str, Any] = {} if ask.max_tokens is None else {cap_field: ask.max_tokens + dialect.allowance}
        may_grow = bool(options) and dialect.allowance < LONG_REASONING_ALLOWANCE
        if dialect.responses:
            request = responses_api.build_request(self.name, ask.messages, ask.schema, ask.tools)
            body = post(client.responses.with_raw_response.create, model=self.name, **request, **options)
            reply = responses_api.read_reply(self.name, body)
            if body.get("error"):
                said = one_line(str(body["error"].get("message")))
                raise BadReplyError(f"model {self.name} failed ({said}); try again", reply.usage, 1)
            return reply, may_grow and responses_api.cut_by_cap(body)
        request = chat_api.build_request(self.name, ask.messages, ask.schema, ask.tools, dialect.format)
        options |= {"temperature": 0} if dialect.temperature else {}
        body = post(client.chat.completions.with_raw_response.create, model=self.name, **request, **options)
        return chat_api.read_reply(self.name, body), may_grow and chat_api.cut_by_reasoning(body, ask.max_tokens or 0)

    def _warn_if_cut(self, ask: _Ask, reply: Reply) -> None:
        """Ollama drops the start of a long prompt, and only its count shows it. A word takes at least one token."""
        read = reply.usage.input_tokens
        words = sum(len(message.text.split()) for message in ask.messages)
        if _MIN_CONTEXT <= read < words and not self._warned_of_cut:
            self._warned_of_cut = True
            _log.warning(
                f"{self._endpoint.address} read only {read:,} tokens of a prompt of {words:,} words, and dropped the "
                "rest; give the model a larger context (Ollama: OLLAMA_CONTEXT_LENGTH=16384)"
            )


def _next_allowance(allowance: int) -> int:
    return LONG_REASONING_ALLOWANCE if allowance else REASONING_ALLOWANCE
