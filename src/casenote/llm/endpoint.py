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
    ) -> None:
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
    def address(self) -> str:
        """The URL without any password or query, fit to show."""
        return one_line(re.sub(r"[^/]*@|\?.*", "", self._url))

    def request(self, model: str, send: Callable[["openai.OpenAI"], T]) -> T:
        """Run `send`, which makes one request and reads its reply. The SDK retries with backoff."""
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
                "start the server, or correct OPENAI_BASE_URL"
            ) from None
        except openai.APIStatusError as error:
            raise self._refusal(model, error) from None
        except UnicodeEncodeError:
            raise BadReplyError("the request holds text that is not valid Unicode") from None
        except (openai.OpenAIError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise UnavailableError(
                f"{self.address} did not answer as an OpenAI-compatible API does ({self._quote(error)}); "
                "check OPENAI_BASE_URL, which usually ends in /v1"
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
                f"{self.address!r} is not a server's URL; set OPENAI_BASE_URL to one like http://localhost:11434/v1"
            )
        if not self._key and (self.is_openai or self.is_azure):
            raise UnavailableError(
                f"{self.address} needs a key; set {self._key_name}, or set OPENAI_BASE_URL to a local "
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

    def _refusal(self, model: str, error: "openai.APIStatusError") -> CallError:
        status = error.status_code
        body = error.body
        said = self._quote(body.get("message", body) if isinstance(body, dict) else body or "no reason given")
        what = f"{self.address} answered {status} for model {model} ({said})"
        if status in (400, 413, 422) and error.code != "model_not_found":
            return BadReplyError(f"{what}; shorten the input, or name a model that accepts this request")
        if status in (401, 403):
            advice = f"set {self._key_name} to a key that may use this model"
        elif status in (402, 429):
            advice = "wait and try again, or check the account's quota"
        elif status >= 500 or status in (408, 409):
            advice = "try again later, or read the server's log"
        else:
            advice = (
                f"check the model's name (Ollama: ollama pull {model}) and OPENAI_BASE_URL, which usually ends in /v1"
            )
        return UnavailableError(f"{what}; {advice}")

    def _quote(self, said: object) -> str:
        text = str(said)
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
