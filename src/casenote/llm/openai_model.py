"""A `Model` for OpenAI and for every server that speaks its API."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from casenote.limits import check_name
from casenote.llm import chat_api, responses_api
from casenote.llm.endpoint import DEFAULT_RETRIES, Endpoint
from casenote.llm.model import BadReplyError, Message, Reply, ToolSpec
from casenote.llm.text import one_line
from casenote.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

# Reasoning models count their reasoning against the cap, which callers size for the answer.
REASONING_ALLOWANCE = 4_000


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
        # Chat servers differ. Start with what local ones need, since Ollama ignores what it does not know,
        # and learn the rest from replies. Each flag changes one way only, so threads need no lock.
        self._needs_new_cap_field = self._may_reason = self._endpoint.is_azure
        self._takes_temperature = not self._endpoint.is_azure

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
        if self._endpoint.is_openai:
            send, request = self._respond, responses_api.build_request(self.name, messages, schema, tools)
        else:
            send, request = self._chat, chat_api.build_request(messages, schema, tools)
        return self._endpoint.request(self.name, lambda client: send(client, request, max_tokens))

    def _respond(self, client: "OpenAI", request: dict[str, Any], max_tokens: int | None) -> Reply:
        if max_tokens is not None:
            request["max_output_tokens"] = max_tokens + REASONING_ALLOWANCE
        response = client.responses.with_raw_response.create(model=self.name, **request)
        body = response.http_response.json()
        reply = responses_api.read_reply(self.name, body)
        if body.get("error"):
            said = one_line(str(body["error"].get("message")))
            raise BadReplyError(f"model {self.name} failed ({said}); try again", reply.usage, 1)
        return reply

    def _chat(self, client: "OpenAI", request: dict[str, Any], max_tokens: int | None) -> Reply:
        from openai import BadRequestError

        options: dict[str, Any] = {"temperature": 0} if self._takes_temperature else {}
        allowance = REASONING_ALLOWANCE if self._may_reason else 0
        if max_tokens is not None:
            field = "max_completion_tokens" if self._needs_new_cap_field else "max_tokens"
            options[field] = max_tokens + allowance
        try:
            response = client.chat.completions.with_raw_response.create(model=self.name, **request, **options)
        except BadRequestError as error:
            said = error.message.lower()
            if "max_tokens" in options and "max_completion_tokens" in said and "support" in said:
                self._needs_new_cap_field = self._may_reason = True
            elif "temperature" in options and "temperature" in said:
                self._takes_temperature = False
            else:
                raise
            return self._chat(client, request, max_tokens)
        body = response.http_response.json()
        reply = chat_api.read_reply(body)
        if reply.truncated and max_tokens is not None and not allowance and chat_api.shows_reasoning(body):
            self._may_reason = True
            again = self._chat(client, request, max_tokens)
            return replace(again, usage=reply.usage + again.usage)
        return reply
