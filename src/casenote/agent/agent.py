"""The `Agent`: recall, plan, execute with tools, and store the run."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from casenote.agent.executor import Executor
from casenote.agent.facts import keep_facts
from casenote.agent.history import cut
from casenote.agent.limits import Limits
from casenote.agent.loop import solve
from casenote.agent.planner import Planner
from casenote.agent.progress import Metered, Progress
from casenote.agent.tools import Builtins, Tool, Toolbox
from casenote.agent.tools.mcp_client import Connection, connected
from casenote.agent.tools.mcp_config import McpConfig, read_servers
from casenote.agent.tools.threads import in_thread, run_to_end
from casenote.errors import InputError
from casenote.llm import Model, require_model, resolve_model
from casenote.memory import Memory
from casenote.records.cases import Recall
from casenote.records.notes import Note
from casenote.records.runs import Run, Step
from casenote.remote.client import AnyMemory
from casenote.settings import Settings
from casenote.times import now

File = str | os.PathLike[str]

_MAX_EARLIER_RUNS = 5
_MAX_EARLIER_BYTES = 600


class Agent:
    """A planner and an executor on a memory. Inside `async with agent:`, MCP servers stay up between questions.

    Args:
        model: A model or its name, for both roles; `planner` and `executor` name one each. By default the memory's.
        tools: Typed functions or `Tool`s, beside the built-in ones.
        mcp_servers: `mcpServers` JSON, as a path or a dict.
        only: The names of the tools to offer.
        workspace: The folder that tools may read and write; by default a temporary one.
        on_step: Is given each `Step` as it happens.

    Raises:
        ModelError: No model is named.
    """

    def __init__(
        self,
        memory: AnyMemory,
        *,
        model: str | Model | None = None,
        planner: str | Model | None = None,
        executor: str | Model | None = None,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        mcp_servers: McpConfig | None = None,
        only: Iterable[str] | None = None,
        workspace: File | None = None,
        limits: Limits | None = None,
        on_step: Callable[[Step], object] | None = None,
    ) -> None:
        """Each role's model is its own argument, else `model`, else META_MODEL or EXEC_MODEL, else the memory's.

        `tools` and those of `mcp_servers` join the built-in ones; `only` names the ones to offer.
        """
        if not isinstance(memory, AnyMemory):
            raise InputError(f"an Agent needs a Memory or a Client, not {type(memory).__name__}")
        self._settings = Settings.read()
        own = memory.model if isinstance(memory, Memory) else resolve_model(None, self._settings)
        planning = self._named(planner or model or self._settings.planner_model) or own
        executing = self._named(executor or model or self._settings.executor_model) or own
        self._planner = require_model(planning or executing)
        self._executor = executing or self._planner
        self._memory = memory
        self._tools = [tool if isinstance(tool, Tool) else Tool.from_function(tool) for tool in tools]
        self._servers = {} if mcp_servers is None else read_servers(mcp_servers)
        self._only = only if only is None or isinstance(only, str) else list(only)
        self._workspace = workspace
        self._limits = limits or Limits()
        self._on_step = on_step
        self._connections: list[Connection] | None = None
        self._resources = AsyncExitStack()

    def ask(self, question: str, *, files: Sequence[File] = (), after: Sequence[Run] = ()) -> Run:
        """Answer, and store the run. Tools may read `files`. `after` lists the earlier runs of a conversation.

        A model's or a tool's failure does not raise: the run's `status` and `error` tell of it.
        """
        return run_to_end(self.ask_async(question, files=files, after=after))

    async def ask_async(self, question: str, *, files: Sequence[File] = (), after: Sequence[Run] = ()) -> Run:
        """`ask`, awaited."""
        recall = await in_thread(lambda: self._memory.recall(question, budget=self._limits.memory_tokens))
        return await self._attempt(question, recall, files, after)

    def rate(self, run_id: str, reward: float, lesson: str | None = None, *, replace: bool = False) -> Run:
        """Say how a run went, from 0 to 1. Its task and plan become a case. `replace` corrects a rating."""
        return self._memory.rate(run_id, reward, lesson=lesson, replace=replace)

    def keep(self, run_id: str) -> list[Note]:
        """Store the facts that a run's tools found as notes, each with its `source`."""
        return keep_facts(self._memory, self._planner, self._memory.run(run_id), self._limits)

    async def __aenter__(self) -> Self:
        self._connections = await self._resources.enter_async_context(
            connected(self._servers, self._settings, self._limits.tool_seconds)
        )
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._connections = None
        await self._resources.aclose()

    async def _attempt(self, question: str, recall: Recall, files: Sequence[File], after: Sequence[Run] = ()) -> Run:
        run = await self._solve(question, recall, files, after)
        await in_thread(lambda: self._memory.add_run(run))
        return run

    async def _solve(self, question: str, recall: Recall, files: Sequence[File], after: Sequence[Run] = ()) -> Run:
        files = [files] if isinstance(files, str | os.PathLike) else files
        after = [run for run in after if run.answer][-_MAX_EARLIER_RUNS:]
        created, progress = now(), Progress(self._limits, self._on_step)
        progress.task, progress.memory = _task(question, files, after), recall.prompt
        async with self._toolbox(files, progress) as toolbox:
            for problem in toolbox.problems:
                progress.problem(problem)
            planner = Planner(Metered(self._planner, progress), toolbox.tools, progress)
            ending = await solve(planner, Executor(Metered(self._executor, progress), toolbox, progress), progress)
        # An earlier answer may quote the memories of its own run.
        notes = [*(note.id for note in recall.notes), *progress.notes, *(id for run in after for id in run.notes)]
        cases = [*(case.id for case in recall.imitate + recall.avoid), *(id for run in after for id in run.cases)]
        answer = ending.answer and _without_citations(ending.answer, notes + cases)
        if ending.error:
            progress.problem(ending.error)
        if answer:
            progress.add(Step("answer", answer))
        return Run(
            id=recall.id,
            task=question,
            status=ending.status,
            answer=answer,
            error=ending.error,
            plan=tuple(work.step for work in progress.history),
            steps=tuple(progress.steps),
            notes=tuple(dict.fromkeys(notes)),
            cases=tuple(dict.fromkeys(cases)),
            planner=self._planner.name,
            executor=self._executor.name,
            usage=progress.usage,
            created=created,
        )

    def _toolbox(self, files: Sequence[File], progress: Progress) -> Toolbox:
        limits = self._limits
        builtins = Builtins(memory=self._memory, workspace=self._workspace, files=files)
        if vision := self._named(self._settings.vision_model):
            builtins = replace(builtins, vision_model=Metered(vision, progress))
        return Toolbox(
            self._tools,
            builtins=builtins,
            mcp_servers={"mcpServers": self._servers} if self._connections is None else None,
            connections=self._connections or (),
            only=self._only,
            timeout=min(limits.tool_seconds, limits.seconds),
            max_chars=limits.result_chars,
            _settings=self._settings,
        )

    def _named(self, choice: str | Model | None) -> Model | None:
        return resolve_model(choice, self._settings) if choice else None


def _task(question: str, files: Sequence[File], after: Sequence[Run]) -> str:
    lines = [question]
    if files:
        lines.append(f"First read the attached files: {', '.join(f'/files/{Path(file).name}' for file in files)}")
    for run in after:
        asked, answered = (cut(text or "", _MAX_EARLIER_BYTES) for text in (run.task, run.answer))
        lines.append(f"(Asked earlier: {asked} Answered: {answered})")
    return "\n".join(lines)


def _without_citations(answer: str, ids: Sequence[str]) -> str:
    """A recall's prompt invites citations. The run lists its memories, and a judge wants the bare answer."""
    return re.sub(r" ?\[([^\[\]]+)\]", lambda match: "" if match[1] in ids else match[0], answer).strip() or answer
