"""A threshold, scopes and filters reach both search and recall by every way in."""

import asyncio
import json

import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.one_database
QUERY = "where is the spare key?"


@pytest.fixture
def memory(memory):
    memory.add("The tortoise is called Pascal")
    memory.scoped("team").add("The spare key is at reception", id="office", tags=["office"])
    memory.scoped("team").add("The spare key is under the mat", id="home")
    return memory


OPTIONS = {"scopes": ["default", "team"], "min_relevance": 0.2, "tags": ["office"]}


def check(hits, prompt):
    [hit] = hits
    assert (hit["scope"], hit["relevance"] > 0.2) == ("team", True)
    assert "reception" in prompt and "mat" not in prompt.split()


def test_rest(http):
    hits = http.post("/v1/search", json={"query": QUERY, **OPTIONS}).json()["hits"]
    check(hits, http.post("/v1/recall", json={"task": QUERY, **OPTIONS}).json()["prompt"])
    assert hits[0]["excerpt"] == "The spare key is at reception"


def test_mcp(http):
    async def run():
        async with mcp.Client(streamable_http_client(str(http.base_url.join("/mcp")))) as client:
            found = await client.call_tool("search", {"query": QUERY, **OPTIONS})
            recalled = await client.call_tool("recall", {"task": QUERY, **OPTIONS})
        return found.structured_content["hits"], recalled.structured_content["prompt"]

    check(*asyncio.run(run()))


def test_cli(memory, cli):
    flags = ["--in", "default", "--in", "team", "--min-relevance", 0.2, "--tag", "office"]
    check(json.loads(cli("search", QUERY, *flags, "--json").stdout), cli("recall", QUERY, *flags).stdout)
