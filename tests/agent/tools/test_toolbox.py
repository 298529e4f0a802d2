import asyncio
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casenote.agent.tools import Builtins, Tool, Toolbox, ToolResult
from casenote.errors import InputError


def repeat(text: str, times: int = 2) -> str:
    """Repeat a text.

    This paragraph is for programmers.
    """
    return text * times


def called(function, arguments=None, name=None, **options):
    async def run():
        async with Toolbox([function], builtins=None, **options) as toolbox:
            return await toolbox.call(name or toolbox.tools[0].name, arguments)

    return asyncio.run(run())


def names(*tools, **options):
    async def run():
        async with Toolbox(tools, builtins=Builtins(sandbox="off"), **options) as toolbox:
            return [tool.name for tool in toolbox.tools]

    return asyncio.run(run())


def test_a_typed_function_becomes_a_short_schema():
    tool = Tool.from_function(repeat)
    assert (tool.name, tool.description) == ("repeat", "Repeat a text.")
    assert tool.parameters == {
        "type": "object",
        "properties": {"text": {"type": "string"}, "times": {"type": "integer", "default": 2}},
        "required": ["text"],
    }


@pytest.mark.parametrize(
    "arguments", [{"text": "7"}, '{"text": 7}', {"text": "7", "times": "2"}, {"text": "7", "times": None}]
)
def test_arguments_are_converted(arguments):
    assert called(repeat, arguments) == ToolResult("77")


def test_async_functions_partials_and_awkward_names_work():
    async def save(json: dict, title: str, _id: int = 1):
        return {"got": [json, title, _id]}

    assert called(partial(save, title="é"), {"json": {}}) == ToolResult('{"got": [{}, "é", 1]}')


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({}, 'Missing argument: text. Call repeat with {"text": "..."}.'),
        ("{text", "not valid JSON"),
        ("[1]", "must be a JSON object"),
        ({"text": "a", "times": "many"}, "times: Input should be a valid integer"),
        ({"text": "a", "count": 3}, "count: Extra inputs"),
    ],
)
def test_bad_arguments_get_advice(arguments, advice):
    result = called(repeat, arguments)
    assert result.is_error and advice in result.text


def test_an_unknown_tool_lists_the_known():
    assert called(repeat, name="nope") == ToolResult("There is no tool 'nope'. Use one of: repeat.", True)


@pytest.mark.parametrize("error", [KeyError("k"), SystemExit(3), StopIteration(), asyncio.CancelledError()])
def test_a_crash_is_a_result(error):
    def crash():
        raise error

    result = called(crash)
    assert result.is_error and result.text.startswith("crash ")


def test_a_hung_tool_times_out_and_does_not_block_exit():
    program = """
import asyncio, threading
from casenote.agent.tools import Toolbox
def blocked(): threading.Event().wait()
async def waiting(): await asyncio.Event().wait()
async def main():
    async with Toolbox([blocked, waiting], builtins=None, timeout=0.1) as toolbox:
        print(await toolbox.call("blocked"), await toolbox.call("waiting"))
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.stdout.count("did not finish in 0.1 seconds"), done.stderr) == (2, "")


def test_long_output_keeps_its_start_and_end():
    text = called(repeat, {"text": "start" + "x" * 999 + "end", "times": 1}, max_chars=200).text
    assert len(text) == 200 and text.startswith("start") and text.endswith("end") and "1,007" in text


def test_only_tools_that_can_work_are_offered():
    assert names() == ["calculate", "fetch_page", "list_files", "read_file", "write_file"]


def test_a_subset_is_chosen_by_name():
    assert names(repeat, only=["calculate", "repeat"]) == ["calculate", "repeat"]
    assert names(only=[]) == []
    with pytest.raises(InputError, match="set SEARXNG_URL"):
        names(only=["web_search"])
    with pytest.raises(InputError, match="choose from calculate"):
        names(only=["calculator"])


def test_what_cannot_be_a_tool_is_refused():
    def opaque(thing: Toolbox): ...

    for thing, cause in [(lambda: 1, "name must be"), ("calculate", "not str"), (opaque, "plain type hints")]:
        with pytest.raises(InputError, match=cause):
            Toolbox([thing])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.text() | st.dictionaries(st.sampled_from(["text", "x"]), st.none() | st.floats() | st.text()))
def test_any_arguments_give_a_capped_result(arguments):
    assert 0 < len(called(repeat, arguments, max_chars=200).text.encode().decode()) <= 200
