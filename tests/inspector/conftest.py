"""One browser, and one server for each database, serve a module's tests. Each test has a scope of its own."""

import itertools
import os
import shutil
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from support.serving import served

from casenote import Memory

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_numbers = itertools.count()
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop, so it must end before other modules' tests run."""
    if not CHROMIUM:
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Gives the shared memory and its server's URL for "sqlite" or "postgres"."""
    started = {}
    with ExitStack() as stack:

        def start(kind):
            if kind not in started:
                location = tmp_path_factory.mktemp("inspector") / "memory.db"
                if kind == "postgres":
                    from casenote.store.postgres.scratch import scratch_schema

                    location = stack.enter_context(scratch_schema(os.environ["CASENOTE_TEST_POSTGRES"]))
                memory = stack.enter_context(Memory(location))
                started[kind] = memory, stack.enter_context(served(memory))
            return started[kind]

        yield start


@pytest.fixture
def db(request):
    """Here only the kind of database, since the store is shared."""
    return request.param


@pytest.fixture
def memory(servers, db):
    return servers(db)[0].scoped(f"test {next(_numbers)}")


@pytest.fixture
def location(request, db, tmp_path):
    """Of an empty store, for `visit_own`."""
    return request.getfixturevalue("postgres") if db == "postgres" else str(tmp_path / "own.db")


@pytest.fixture
def context(browser):
    """A script's error, or a request to another server, fails the test."""
    faults = []
    with browser.new_context(color_scheme="light", locale="en-GB", timezone_id="America/Los_Angeles") as opened:
        opened.on("weberror", lambda error: faults.append(error.error))
        opened.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield opened
    assert faults == []


@pytest.fixture
def visit(context, servers, db):
    """Opens a view of a scope of the shared memory, such as "note?id=a"."""

    def open_page(memory, view="notes"):
        page = context.new_page()
        page.goto(f"{servers(db)[1]}/#/{view}{'&' if '?' in view else '?'}scope={quote(memory.scope)}")
        return page

    return open_page


@pytest.fixture
def visit_own(context):
    """Opens an address on a server of its own, for a memory that needs a model, tokens or an empty store."""
    with ExitStack() as stack:

        def open_page(memory, address=""):
            url, page = stack.enter_context(served(memory)), context.new_page()
            stack.callback(page.close)
            page.goto(f"{url}/{address}")
            return page

        yield open_page
