import asyncio

import mcp
import pytest


@pytest.mark.one_database
def test_the_profile_can_be_read_and_mended_over_rest_and_mcp(memory, http):
    for text in ("I live in Berlin.", "I live in Lisbon now.", "Never use emojis."):
        memory.add(text, role="user")
    [home] = http.get("/v1/profile").json()["facts"]
    assert [home["text"], home["earlier"][0]["text"]] == ["I live in Lisbon now.", "I live in Berlin."]
    assert http.put(f"/v1/statements/{home['id']}", json={"text": "I live in Porto."}).status_code == 200
    assert http.delete("/v1/statements/nothing:0").status_code == 404

    async def run():
        async with mcp.Client(str(http.base_url.join("/mcp"))) as client:
            profile = (await client.call_tool("profile", {})).structured_content
            await client.call_tool("correct_statement", {"id": profile["instructions"][0]["id"]})
            return profile

    [home] = asyncio.run(run())["facts"]
    assert (home["text"], home["was"]) == ("I live in Porto.", "I live in Lisbon now.")
    assert not memory.profile().instructions
