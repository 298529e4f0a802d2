"""Web search through SearXNG or SerpAPI."""

import json
from typing import Any

from casenote.agent.tools.fetch import read_body
from casenote.agent.tools.tool import Tool
from casenote.errors import InputError
from casenote.limits import MAX_QUERY_CHARS, check_text
from casenote.settings import Settings

SERPAPI_URL = "https://serpapi.com/search.json"
MAX_RESULTS = 5
MAX_SNIPPET_CHARS = 300
ADVICE = {
    ("SearXNG", 403): "enable json under search.formats in its settings.yml",
    ("SerpAPI", 401): "check SERPAPI_API_KEY",
    ("SerpAPI", 429): "the account's searches are used up",
}


def web_search_tool(settings: Settings) -> Tool | None:
    searxng, key = settings.searxng_url, settings.serpapi_key
    if not searxng and not key:
        return None

    async def web_search(query: str) -> str:
        """Search the web."""
        check_text(query, "query", MAX_QUERY_CHARS)
        results = await (_searxng(searxng, query) if searxng else _serpapi(str(key), query))
        lines = [
            f"{title or ''}\n{url}\n{' '.join((snippet or '').split())[:MAX_SNIPPET_CHARS]}".strip()
            for title, url, snippet in results[:MAX_RESULTS]
        ]
        return "\n\n".join(lines) or "No results. Try other words."

    return Tool.from_function(web_search)


async def _searxng(base: str, query: str) -> list[tuple[str, str, str]]:
    url = base.rstrip("/").removesuffix("/search") + "/search"
    reply = await _get("SearXNG", url, {"q": query, "format": "json"})
    if not reply.get("results") and reply.get("unresponsive_engines"):
        raise InputError(f"No results, and some engines did not answer: {reply['unresponsive_engines']}")
    return [(hit.get("title"), hit.get("url"), hit.get("content")) for hit in reply.get("results", [])]


async def _serpapi(key: str, query: str) -> list[tuple[str, str, str]]:
    reply = await _get("SerpAPI", SERPAPI_URL, {"q": query, "engine": "google", "api_key": key})
    return [(hit.get("title"), hit.get("link"), hit.get("snippet")) for hit in reply.get("organic_results", [])]


async def _get(service: str, url: str, parameters: dict[str, str]) -> dict[str, Any]:
    import httpx2

    try:
        async with (
            httpx2.AsyncClient(timeout=30, follow_redirects=True) as client,
            client.stream("GET", url, params=parameters) as response,
        ):
            if not response.is_success:
                advice = ADVICE.get((service, response.status_code), "try again later")
                raise InputError(f"{service} answered HTTP {response.status_code}; {advice}")
            reply = json.loads(await read_body(response))
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # The error's own text can hold the URL, and so the key.
        raise InputError(f"Could not reach {service} ({type(error).__name__})") from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        reply = None
    if not isinstance(reply, dict):
        raise InputError(f"{service} did not answer with search results; check its URL")
    return reply
