"""A `Model` for OpenAI and for every server that speaks its API."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from casenote.limits import check_name
from casenote.llm import chat_api, responses_api
from casenote.llm.endpoint import DEFAULT_RETRIES, Endpoint
from casenote.llm.failures import BadReplyError
from casenote.llm.model import Message, Reply, ToolSpec
from casenote.llm.text import one_line

if TYPE_CHECKING:
    from openai import OpenAI

# Hosted reasoning models count their hidden reasoning against the cap, which callers size for the answer.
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
    ) -> None:
        self.name = check_name(name, "the model's name")
        self._endpoint = Endpoint(base_url, api_key, timeout, retries)
        # Ollama silently ignores the newer field, whereas servers that need it say so.
        self._needs_new_cap_field = self._endpoint.is_azure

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

        cap: dict[str, Any] = {}
        if max_tokens is not None and self._needs_new_cap_field:
            cap["max_completion_tokens"] = max_tokens + REASONING_ALLOWANCE
        elif max_tokens is not None:
            cap["max_tokens"] = max_tokens
        try:
            response = client.chat.completions.with_raw_response.create(model=self.name, **request, **cap)
        except BadRequestError as error:
            said = error.message.lower()
            if not ("max_tokens" in cap and "max_completion_tokens" in said and "support" in said):
                raise
            self._needs_new_cap_field = True
            return self._chat(client, request, max_tokens)
        return chat_api.read_reply(response.http_response.json())
