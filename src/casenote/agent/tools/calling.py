"""One call of one tool. Whatever goes wrong becomes text that a model can act on."""

import asyncio
import inspect
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from casenote.agent.tools.threads import in_thread
from casenote.agent.tools.tool import Tool, ToolResult
from casenote.errors import CasenoteError, InputError

CLEAN_UP_SECONDS = 2


async def call_tool(tool: Tool, arguments: object, timeout: float) -> ToolResult:
    task = asyncio.create_task(_guarded(tool, arguments))
    try:
        finished, _ = await asyncio.wait([task], timeout=timeout)
    finally:
        if task.cancel():
            await asyncio.wait([task], timeout=CLEAN_UP_SECONDS)
    if not finished:
        return ToolResult(f"{tool.name} did not finish in {timeout:g} seconds. Try another way.", True)
    if task.cancelled():
        return ToolResult(f"{tool.name} was cancelled.", True)
    return task.result()


async def _guarded(tool: Tool, arguments: object) -> ToolResult:
    try:
        checked = _checked_arguments(tool, arguments)
        value = await in_thread(lambda: tool.function(**checked))
        if inspect.isawaitable(value):
            value = await value
        return value if isinstance(value, ToolResult) else ToolResult(_as_text(value))
    except CasenoteError as error:
        return ToolResult(str(error), True)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a tool is foreign code, and the run must go on
        return ToolResult(f"{tool.name} failed: {describe(error)}", True)


def _checked_arguments(tool: Tool, arguments: object) -> dict[str, Any]:
    properties = tool.parameters.get("properties", {})
    required = tool.parameters.get("required", [])
    usage = f"Call {tool.name} with {json.dumps(dict.fromkeys(required or properties, '...'))}."
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        raise InputError(f"The arguments are not valid JSON. {usage}") from None
    if not isinstance(given, Mapping | None):
        raise InputError(f"The arguments must be a JSON object. {usage}")
    given = given or {}
    if missing := [name for name in required if name not in given]:
        raise InputError(f"Missing argument: {', '.join(missing)}. {usage}")
    # Small models send null for an option that they mean to leave out.
    return {
        name: value
        for name, value in given.items()
        if value is not None or name in required or "null" in json.dumps(properties.get(name))
    }


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict | list | tuple):
        try:
            return json.dumps(value, ensure_ascii=False, default=str)
        except (TypeError, ValueError):
            pass
    return str(value)


def first_error(error: BaseException) -> BaseException:
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe(error: BaseException) -> str:
    error = first_error(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def capped(result: ToolResult, max_chars: int) -> ToolResult:
    """Keep the start and the end: a traceback or a total comes last."""
    text = result.text.replace("\0", "").encode(errors="replace").decode().strip() or "(no output)"
    if len(text) > max_chars:
        gap = f"\n[cut from {len(text):,} characters]\n"
        tail = (max_chars - len(gap)) // 4
        text = text[: max_chars - len(gap) - tail] + gap + text[-tail:]
    return replace(result, text=text)
