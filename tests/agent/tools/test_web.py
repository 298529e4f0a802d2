import gzip
import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casenote.agent.tools import ToolResult, fetch, web_search
from casenote.agent.tools.excerpt import excerpt, passages
from casenote.agent.tools.fetch import is_public

HTML = {"Content-Type": "text/html"}
OPEN = {"allow_private": ["127.0.0.1"]}


def test_a_page_is_cleaned_and_cut_to_the_query(call, site):
    paragraphs = [f"<p>Paragraph {n} tells of the weather and of nothing else at all.</p>" for n in range(300)]
    paragraphs[200] = "<p>The lighthouse was built in 1887.</p>"
    page = f"<html><title>Coast</title><script>track()</script><body>{''.join(paragraphs)}</body></html>"
    site.pages["/a"] = (200, HTML, page.encode())
    text = call("fetch_page", {"url": f"{site.url}/a", "query": "age of the lighthouses"}, **OPEN).text
    assert text.startswith("Coast") and "built in 1887" in text
    assert len(text) < 1500 and "track" not in text and "<p>" not in text


def test_redirects_and_the_declared_charset_are_followed(call, site):
    site.pages["/a"] = (302, {"Location": "b"}, b"")
    site.pages["/b"] = (200, {"Content-Type": "text/plain; charset=koi8-r"}, "да".encode("koi8-r"))
    assert call("fetch_page", {"url": f"{site.url}/a"}, **OPEN) == ToolResult("да")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_before_any_request(call, site, host):
    result = call("fetch_page", {"url": f"http://{host}:{site.server_port}/"})
    assert result.is_error and "private address" in result.text and not site.seen


def test_a_redirect_is_checked_too(call, site):
    site.pages["/a"] = (302, {"Location": f"http://localhost:{site.server_port}/secret"}, b"")
    assert "private address" in call("fetch_page", {"url": f"{site.url}/a"}, **OPEN).text
    assert [path for path, _ in site.seen] == ["/a"]


def test_the_connection_goes_to_the_address_that_was_checked(call, site, monkeypatch):
    lookups, real = [], socket.getaddrinfo

    def resolve(host, *rest, **options):
        lookups.append(host)
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setenv("CASENOTE_ALLOW_PRIVATE", "other.test, Site.test")
    site.pages["/"] = (200, {}, b"hello")
    host = f"site.test:{site.server_port}"
    assert call("fetch_page", {"url": f"http://{host}/"}) == ToolResult("hello")
    assert lookups == ["site.test"] and site.seen == [("/", host)]


def test_address_checks():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1 :: ::1
    fe80::1%lo fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ((500, {}, b""), "HTTP 500"),
        ((302, {"Location": "/"}, b""), "redirects more than"),
        ((302, {"Location": "file:///no-such-file"}, b""), "must start with http"),
        (
            (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(fetch.MAX_DOWNLOAD_BYTES + 1))),
            "larger than",
        ),
    ],
)
def test_fetch_failures_name_their_cause(call, site, page, cause):
    site.pages["/"] = page
    result = call("fetch_page", {"url": site.url}, **OPEN)
    assert result.is_error and cause in result.text


@pytest.mark.parametrize(
    ("service", "status", "reply", "expected"),
    [
        ("searxng", 200, {"results": [{"title": "T", "url": "u", "content": "a\nb"}]}, "T\nu\na b"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["bing", "timeout"]]}, "bing"),
        ("searxng", 403, {}, "search.formats"),
        ("searxng", 200, [], "check its URL"),
        ("serpapi", 200, {"organic_results": [{"title": "T", "link": "u", "snippet": "s"}]}, "T\nu\ns"),
        ("serpapi", 200, {"error": "nothing found"}, "No results"),
        ("serpapi", 401, {}, "check SERPAPI_API_KEY"),
        ("serpapi", 429, {}, "used up"),
    ],
)
def test_web_search(call, site, monkeypatch, service, status, reply, expected):
    monkeypatch.setattr(web_search, "SERPAPI_URL", f"{site.url}/search")
    monkeypatch.setenv(*(("SEARXNG_URL", site.url) if service == "searxng" else ("SERPAPI_API_KEY", "k3y")))
    site.pages["/search"] = (status, {}, json.dumps(reply).encode())
    text = call("web_search", {"query": "a&b"}).text
    assert expected in text and "k3y" not in text and "q=a%26b" in site.seen[0][0]


@settings(derandomize=True, deadline=None)
@given(st.text("ab .\n", min_size=1), st.integers(1, 200), st.text("ab "), st.integers(200, 900))
def test_an_excerpt_keeps_to_its_budget(piece, times, query, budget):
    assert len(excerpt(piece * times, query, 1, budget)) <= budget
    assert len(passages(piece * times, query, budget)) <= budget
