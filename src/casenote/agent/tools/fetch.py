"""A web page or an online document as clean text."""

import mimetypes
import socket
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from casenote.agent.tools.excerpt import excerpt
from casenote.agent.tools.threads import in_thread
from casenote.agent.tools.tool import Tool
from casenote.errors import InputError
from casenote.files.documents import document_text

if TYPE_CHECKING:
    import httpx2

MAX_DOWNLOAD_BYTES = 20_000_000
MAX_REDIRECTS = 5


NAT64 = IPv6Network("64:ff9b::/96")


def fetch_tool(allow_private: Collection[str], max_chars: int) -> Tool:
    allowed = {host.lower().strip("[]") for host in allow_private}

    async def fetch_page(url: str, query: str = "", page: int = 1) -> str:
        """Read a web page. query picks the parts to show."""
        url = url.strip()
        body, name, charset = await _download(url if "://" in url else f"https://{url}", allowed)
        return await in_thread(lambda: excerpt(document_text(body, name, charset), query, page, max_chars))

    return Tool.from_function(fetch_page)


async def _download(address: str, allowed: Collection[str]) -> tuple[bytes, str, str | None]:
    import httpx2

    try:
        url = httpx2.URL(address)
        for _ in range(MAX_REDIRECTS + 1):
            # No proxy, since it would look the host up again; a new client, since certificates go by host.
            async with httpx2.AsyncClient(trust_env=False, timeout=httpx2.Timeout(30, connect=10)) as client:
                response = await _request(client, url, allowed)
                if response.has_redirect_location:
                    url = url.join(response.headers["location"])
                    continue
                if not response.is_success:
                    raise InputError(f"{url} answered HTTP {response.status_code}. Try another page.")
                return await read_body(response), _file_name(url, response), response.charset_encoding
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise InputError(f"Could not fetch {address}: {str(error) or type(error).__name__}") from None
    raise InputError(f"{address} redirects more than {MAX_REDIRECTS} times. Try another page.")


async def _request(client: "httpx2.AsyncClient", url: "httpx2.URL", allowed: Collection[str]) -> "httpx2.Response":
    import httpx2

    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("The URL must start with http:// or https://.")
    host = url.raw_host.decode()
    *earlier, last = [
        client.build_request(
            "GET",
            url.copy_with(host=address),
            headers={"Host": url.netloc.decode(), "User-Agent": "Mozilla/5.0 (compatible; casenote)"},
            extensions={"sni_hostname": host},
        )
        for address in await in_thread(partial(checked_addresses, host, allowed))
    ]
    for request in earlier:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await client.send(request, stream=True)
    return await client.send(last, stream=True)


async def read_body(response: "httpx2.Response") -> bytes:
    """The cap counts bytes after decompression."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_DOWNLOAD_BYTES:
            raise InputError(f"The reply is larger than {MAX_DOWNLOAD_BYTES:,} bytes. Try another page.")
    return bytes(body)


def _file_name(url: "httpx2.URL", response: "httpx2.Response") -> str:
    """A name whose suffix tells the kind of document. The declared type outranks the URL's own suffix."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    suffix = None if kind == "application/octet-stream" else mimetypes.guess_extension(kind)
    return f"page{suffix or PurePosixPath(url.path).suffix}"


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        inner = IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        if inner is not None:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def checked_addresses(host: str, allowed: Collection[str]) -> list[str]:
    """Resolve `host` once. Connect only to these, so that a second lookup cannot give another answer."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"The host {host} was not found. Check the URL.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if "*" not in allowed and host not in allowed and not all(map(is_public, addresses)):
        raise InputError(f"{host} is a private address, which the user has not allowed.")
    return addresses
