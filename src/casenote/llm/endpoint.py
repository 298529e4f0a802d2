"""An OpenAI-compatible server: where it is, how to reach it, and what its failures mean."""

import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote, urlsplit

from casenote.errors import InputError
from casenote.limits import check_count
from casenote.llm.model import BadReplyError, CallError, UnavailableError
from casenote.llm.text import one_line
from casenote.settings import SECONDS, Settings, seconds

if TYPE_CHECKING:
    import openai

T = TypeVar("T")

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_TIMEOUT = 10.0
DEFAULT_RETRIES = 2

_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn")
_BAD_KEY = re.compile(r"api[ _]key[ _](?:not valid|invalid|expired)|(?:valid|incorrect) api[ _]key")
_MODERATED = re.compile(r"moderation|flagged|content[ _](?:filter|management|policy)")


class Refusal(Exception):
    """The server's no, whichever status and shape it came in."""

    def __init__(self, status: int, body: object) -> None:
        body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its error in a list.
        error = body.get("error") or body if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        self.code = str(fields.get("code"))
        # OpenRouter has sent its 200 by the time that a provider fails.
        self.status = status if status != 200 else int(self.code) if re.fullmatch("[45][0-9]{2}", self.code) else 502
        self.reason = str(fields.get("message") or error or "no reason given")
        if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):
            self.reason += f": {metadata['raw']}"  # The words of the provider behind OpenRouter.

    def is_about(self, *words: str) -> bool:
        """Whether it faults the request, and names one of `words`."""
        return self.status in (400, 422) and any(word in self.reason.lower() for word in words)


def post(create: Callable[..., Any], **request: Any) -> Any:
    """The JSON that answers one of the SDK's `with_raw_response` methods. Raises `Refusal`."""
    import openai

    try:
        body = create(**request).http_response.json()
    except openai.APIStatusError as error:
        raise Refusal(error.status_code, error.body) from None
    for part in (body, *(body.get("choices") or ())):
        if part.get("error") and "output" not in part:  # A failed response has an output, and a cost.
            raise Refusal(200, part)
    return body


class Endpoint:
    """It checks its settings and loads the SDK only on the first request.

    So a bad model setting never stops work that needs no model.
    """

    def __init__(
        self,
        settings: Settings,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = None,
        retries: int = DEFAULT_RETRIES,
        url_name: str = "OPENAI_BASE_URL",
    ) -> None:
        self._url_name = url_name
        url = base_url or settings.openai_url
        azure_url = None if url else settings.azure_url
        self._url = (url or azure_url or OPENAI_URL).strip().rstrip("/")
        host = _host(self._url)
        self.is_openai = f".{host}".endswith(f".{_host(OPENAI_URL)}")  # Regions are subdomains.
        self.is_azure = azure_url is not None or host.endswith(_AZURE_HOSTS)
        # OpenAI's key goes to Azure only if the user has pointed OpenAI's own setting there.
        takes_azure_key = azure_url or (self.is_azure and settings.azure_key)
        self._key_name = "AZURE_OPENAI_API_KEY" if takes_azure_key else "OPENAI_API_KEY"
        self._key = (api_key or settings.variable(self._key_name) or "").strip()
        self._settings = settings
        self._timeout = None if timeout is None else _check_timeout(timeout)
        self._retries = check_count(retries, "retries", least=0, most=100)
        self._lock = threading.Lock()
        self._client: openai.OpenAI | None = None

    @property
    def prefers_responses(self) -> bool:
        """Current OpenAI models take tools only there. Azure's dated APIs have had it since March 2025."""
        return self.is_openai or (self.is_azure and (self._settings.azure_version or "v1") >= "2025-03")

    @property
    def address(self) -> str:
        """The URL without any password or query, fit to show."""
        return one_line(re.sub(r"(?<![^/])[^/]*@|\?.*", "", self._url))

    def request(self, model: str, send: Callable[["openai.OpenAI"], T]) -> T:
        """Run `send`, which calls `post` and reads the reply. The SDK retries with backoff."""
        import openai

        client = self._connect()
        # `from None`, because the SDK's own message may quote the key.
        try:
            return send(client)
        except openai.APITimeoutError:
            raise UnavailableError(
                f"{self.address} did not answer in time; check the server, or raise CASENOTE_TIMEOUT "
                f"(now {self._seconds():g} seconds)"
            ) from None
        except openai.APIConnectionError as error:
            raise UnavailableError(
                f"cannot reach {self.address} ({self._quote(error.__cause__ or error)}); "
                f"start the server, or correct {self._url_name}"
            ) from None
        except Refusal as refusal:
            raise self._explain(model, refusal) from None
        except UnicodeEncodeError:
            raise BadReplyError("the request holds text that is not valid Unicode") from None
        except (openai.OpenAIError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise UnavailableError(
                f"{self.address} did not answer as an OpenAI-compatible API does ({self._quote(error)}); "
                f"check {self._url_name}, which usually ends in /v1"
            ) from None

    def _connect(self) -> "openai.OpenAI":
        with self._lock:
            if self._client is None:
                self._check_settings()
                self._client = self._new_client()
            return self._client

    def _check_settings(self) -> None:
        if not _host(self._url):
            raise UnavailableError(
                f"{self.address!r} is not a server's URL; set {self._url_name} to one like http://localhost:11434/v1"
            )
        if not self._key and (self.is_openai or self.is_azure):
            raise UnavailableError(
                f"{self.address} needs a key; set {self._key_name}, or set {self._url_name} to a local "
                "server such as http://localhost:11434/v1"
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise UnavailableError(f"{self._key_name} holds characters that no key has; copy it again")

    def _new_client(self) -> "openai.OpenAI":
        import openai

        limit = self._seconds()
        options: dict[str, Any] = {
            "api_key": self._key or "none",  # The SDK demands one even where the server does not.
            "timeout": openai.Timeout(limit, connect=min(limit, CONNECT_TIMEOUT)),
            "max_retries": self._retries,
        }
        url = self._url
        if self.is_azure and not urlsplit(url).path:
            if version := self._settings.azure_version:
                return openai.AzureOpenAI(azure_endpoint=url, api_version=version, **options)
            url += "/openai/v1"
        return openai.OpenAI(base_url=url, **options)

    def _seconds(self) -> float:
        try:
            return self._timeout or self._settings.timeout
        except InputError as error:
            raise UnavailableError(str(error)) from None

    def _explain(self, model: str, refusal: Refusal) -> CallError:
        status, said = refusal.status, f"{refusal.code} {refusal.reason}".lower()
        what = f"{self.address} answered {status} for model {model} ({self._quote(refusal.reason)})"
        if status in (400, 403) and _MODERATED.search(said):
            return BadReplyError(f"{what}; the provider's moderation refused this text")
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
            advice = f"set {self._key_name} to a key that may use this model"
        elif refusal.is_about("support tool", "tools are not supported", "tool use is not", "tool choice requires"):
            advice = "name a model that can call tools"
        elif status in (400, 413, 422) and refusal.code != "model_not_found":
            return BadReplyError(f"{what}; shorten the input, or name a model that accepts this request")
        elif status in (402, 429):
            advice = "wait and try again, or check the account's quota"
        elif status >= 500 or status in (408, 409):
            advice = "try again later, or read the server's log"
        else:
            advice = (
                f"check the model's name (Ollama: ollama pull {model}) and {self._url_name}, which usually ends in /v1"
            )
        return UnavailableError(f"{what}; {advice}")

    def _quote(self, said: object) -> str:
        text = str(said)[:10_000]
        password = urlsplit(self._url).password or ""
        for secret in filter(None, (self._key, password, unquote(password))):
            # A short placeholder key, such as "x", must not blank out parts of words.
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "[hidden]", text)
        return one_line(re.sub(r"\bsk-[\w*.-]+", "[hidden]", text))


def _host(url: str) -> str:
    """The host of a usable HTTP URL, else nothing."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
    except ValueError:
        return ""
    return (parts.hostname or "") if usable else ""


def _check_timeout(timeout: float) -> float:
    try:
        return seconds(timeout)
    except (TypeError, ValueError):
        raise InputError(f"timeout must be {SECONDS}, not {timeout!r:.40}") from None
