"""Requests to one server, with a time limit and retries."""

import random
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import httpx2

from casenote.errors import AccessError, CasenoteError, InputError, StoreError
from casenote.limits import check_count, is_loopback
from casenote.remote import wire

# What a proxy answers while the server behind it is busy or restarting.
_PASSING = (429, 502, 503, 504)
_FIRST_PAUSE = 0.25  # seconds
_LONGEST_PAUSE = 5.0


class Transport:
    def __init__(self, url: str, token: str | None, timeout: float, retries: int) -> None:
        try:
            address = httpx2.URL(url)
        except (httpx2.InvalidURL, TypeError):
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.query or address.userinfo:
            raise InputError("url must be like https://memory.example.com, with no password or query in it")
        token = token.strip() if isinstance(token, str) else token
        if token and not (isinstance(token, str) and token.isascii() and token.isprintable()):
            raise InputError("token must be one that `casenote token create` printed")
        if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
            raise InputError(f"timeout must be a number of seconds above 0, up to a day, not {timeout!r:.40}")
        self._url, self._timeout = str(address).rstrip("/"), timeout
        self._retries = check_count(retries, "retries", least=0, most=100)
        self._http = httpx2.Client(
            base_url=f"{self._url}/v1",
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=timeout,
            trust_env=not is_loopback(address.host),  # A proxy's loopback is not ours.
        )

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, query: Mapping[str, Any], **request: Any) -> Any:
        """The request must be safe to repeat."""
        with self._explained():
            response = self._send(method, path, query, request, stream=False)
        try:
            return response.json()
        except ValueError:
            raise StoreError(f"{self._url} did not answer with JSON; is it a casenote server?") from None

    @contextmanager
    def lines(self, path: str, query: Mapping[str, Any]) -> Iterator[Iterator[str]]:
        """A long reply, line by line."""
        with self._explained(), closing(self._send("GET", path, query, {}, stream=True)) as response:
            yield response.iter_lines()

    def _send(
        self, method: str, path: str, query: Mapping[str, Any], options: Mapping[str, Any], *, stream: bool
    ) -> httpx2.Response:
        if self._http.is_closed:
            raise StoreError("this client is closed")
        given = {name: value for name, value in query.items() if value is not None}
        request = self._http.build_request(method, path, params=given, **options)
        attempt = 0
        while True:
            try:
                response = self._http.send(request, stream=stream)
                if response.is_success:
                    return response
                response.read()
                passing = response.status_code in _PASSING and wire.ERROR_HEADER not in response.headers
                if not passing or attempt == self._retries:
                    raise self._refusal(response)
            except httpx2.TransportError:
                if attempt == self._retries:
                    raise
            time.sleep(min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) * random.SystemRandom().uniform(0.5, 1))
            attempt += 1

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise StoreError(f"cannot reach {self._url}: {error}") from None
        except httpx2.TimeoutException:
            reason = f"did not answer within {self._timeout:g} s"
            raise StoreError(f"{self._url} {reason}; a write may still be stored") from None
        except httpx2.HTTPError as error:
            raise StoreError(f"the connection to {self._url} failed ({error}); a write may still be stored") from None

    def _refusal(self, response: httpx2.Response) -> CasenoteError:
        try:
            detail = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = response.reason_phrase
        status = response.status_code
        if error := wire.load_error(response.headers.get(wire.ERROR_HEADER), detail):
            return error
        if status in (401, 403):
            return AccessError(detail)
        if status in (400, 413, 422):
            return InputError(detail)
        advice = "" if status >= 429 else "; check the URL, and that the server is as new as this client"
        return StoreError(f"{self._url} answered {status}, {detail}{advice}")
