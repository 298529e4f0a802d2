"""Answer each task, judge it, and learn from it before the next.

A task's rows reach the results file before memory learns from them, and learning from a run twice changes
nothing. So after a kill, a task is either redone with no trace in the bank, or only its learning is finished.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from casenote.agent.agent import Agent
from casenote.agent.judge import judge
from casenote.agent.results import Key, Results, Row, is_settled, unjudged_row
from casenote.agent.tasks import Task
from casenote.agent.tools.calling import first_error
from casenote.agent.tools.threads import in_thread
from casenote.errors import InputError, ModelError, NotFoundError
from casenote.llm import CallError, Model
from casenote.records.cases import SUCCESS, Recall
from casenote.records.plain import to_plain
from casenote.records.runs import Run
from casenote.remote.client import AnyMemory

ARMS = NO_CASES, SIMILARITY, TRAINED = ("no cases", "similarity", "trained")

_MAX_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """`judge` is "exact", "f1", "llm" (the planner) or a model. With `own_cases`, a task may see its earlier tries.

    With `blame`, a task that went wrong is run that many more times, to find the memory that caused it.
    """

    judge: str | Model = "exact"
    passes: int = 1
    concurrency: int = 1
    frozen: bool = False
    compare: bool = False
    own_cases: bool = False
    k: int | None = None
    explore: float = 0.0
    train_every: int = 50
    blame: int | None = None


class Learner(Agent):
    """An agent whose recalling and answering can be called apart, which only a learning run needs."""

    @property
    def memory(self) -> AnyMemory:
        return self._memory

    @property
    def models(self) -> tuple[Model, Model]:
        """The planner and the executor."""
        return self._planner, self._executor

    @property
    def problems(self) -> list[str]:
        """Of the MCP servers that did not start."""
        return [connection.problem for connection in self._connections or () if connection.problem]

    def recall(self, task: Task, k: int | None, **options: Any) -> Recall:
        return self._memory.recall(task.question, k, budget=self._limits.memory_tokens, **options)

    async def answer(self, task: Task, recall: Recall, *, store: bool) -> Run:
        return await (self._attempt if store else self._solve)(task.question, recall, task.files)


class LearningRun:
    """Only the trained arm teaches memory. The others are tried on the same bank, which pairs them with it."""

    def __init__(self, agent: Learner, tasks: Sequence[Task], output: Path, options: Options) -> None:
        planner, executor = agent.models
        if options.judge == "llm":
            options = replace(options, judge=planner)
        self._agent = agent
        self._memory = agent.memory
        self._options = options
        self._arms = ARMS if options.compare else (TRAINED,)
        self._settings = {
            "planner": planner.name,
            "executor": executor.name,
            "judge": options.judge if isinstance(options.judge, str) else f"llm:{options.judge.name}",
            **{name: getattr(options, name) for name in ("frozen", "compare", "own_cases")},
        }
        self._tasks = {(task.id, number): task for number in range(1, options.passes + 1) for task in tasks}
        self._results = Results(output, self._settings)
        self._unsettled: dict[Key, list[Row]] = {}
        self._failures = self._judged = 0
        for key, task in self._tasks.items():
            if (rows := self._results.groups.get(key)) and rows[0]["question"] != task.question:
                raise InputError(f"{output} has another question for task {task.id}; name another --output")

    @property
    def rows(self) -> list[Row]:
        """Those of these tasks and passes, in the order they finished."""
        return [row for key, rows in self._results.groups.items() if key in self._tasks for row in rows]

    async def run(self, progress: Callable[[int, int], object]) -> None:
        await in_thread(self._resume)
        progress(len(self._tasks.keys() & self._results.groups.keys()), len(self._tasks))
        async with self._agent:
            for problem in self._agent.problems:
                logging.getLogger("casenote").warning("%s", problem)
            for number in range(1, self._options.passes + 1):
                waiting = iter([key for key in self._tasks if key[1] == number and key not in self._results.groups])
                try:
                    async with asyncio.TaskGroup() as workers:
                        for _ in range(self._options.concurrency):
                            workers.create_task(self._work(waiting, progress))
                except ExceptionGroup as errors:
                    raise first_error(errors) from None

    def _resume(self) -> None:
        groups = self._results.groups
        self._unsettled = self._results.take_out(
            [key for key in groups if key in self._tasks and not self._is_done(groups[key])]
        )
        judged = {rows[-1]["run"]: rows[-1] for rows in groups.values() if self._teaches(rows)}
        self._judged = len(judged)
        for run_id, row in judged.items():
            with suppress(NotFoundError):
                if self._memory.run(run_id).reward is None:
                    self._learn(row)

    async def _work(self, waiting: Iterator[Key], progress: Callable[[int, int], object]) -> None:
        for key in waiting:
            rows = self._unsettled.get(key, [])
            if len(rows) < len(self._arms) or any(row["status"] == "failed" for row in rows):
                rows = await self._answer(key)
            rows = await in_thread(partial(self._judge, self._tasks[key], rows))
            if self._options.blame and self._teaches(rows) and rows[-1]["reward"] < SUCCESS:
                rows[-1] |= {"blame": await self._blame(self._tasks[key], rows[-1]["run"], self._options.blame)}
            self._results.add(key, rows)
            if self._teaches(rows):
                await in_thread(partial(self._learn, rows[-1]))
                self._judged += 1
                if self._options.train_every and self._judged % self._options.train_every == 0:
                    await in_thread(self._memory.train)
            progress(len(self._tasks.keys() & self._results.groups.keys()), len(self._tasks))
            self._stop_in_an_outage(rows)

    async def _answer(self, key: Key) -> list[Row]:
        task = self._tasks[key]
        recalls = await in_thread(lambda: {arm: self._recall(task, arm) for arm in self._arms})
        # Arms that recalled the same are one experiment: a second run would add only cost and noise.
        by_prompt: dict[str, Run] = {}
        for recalled in reversed(recalls.values()):
            if recalled.prompt not in by_prompt:
                by_prompt[recalled.prompt] = await self._agent.answer(task, recalled, store=True)
        return [unjudged_row(task, key[1], arm, by_prompt[one.prompt], self._settings) for arm, one in recalls.items()]

    def _recall(self, task: Task, arm: str) -> Recall:
        options, teaches = self._options, arm == TRAINED
        return self._agent.recall(
            task,
            0 if arm == NO_CASES else options.k,
            explore=options.explore,
            log=teaches and not options.frozen,
            trained=teaches,
            same_task=options.own_cases,
        )

    async def _blame(self, task: Task, run_id: str, budget: int) -> Row:
        """The reruns are neither stored nor learned from."""
        loop = asyncio.get_running_loop()

        def rerun(prompt: str) -> float:
            solving = self._agent.answer(task, Recall(run_id, (), (), (), prompt), store=False)
            run = asyncio.run_coroutine_threadsafe(solving, loop).result()
            if run.status == "failed":
                raise ModelError(run.error)
            return judge(self._options.judge, task, run.answer).reward

        try:
            found = await in_thread(lambda: self._memory.blame(run_id, rerun, budget=budget))
        except (ModelError, NotFoundError) as error:
            return {"error": str(error)}
        return {"reruns": found.reruns, "memories": to_plain(found.memories)}

    def _judge(self, task: Task, rows: list[Row]) -> list[Row]:
        marks: dict[str | None, Row] = {}
        judged = []
        for row in rows:
            if not task.answers or row["status"] == "failed":
                judged.append(row)
                continue
            if row["prediction"] not in marks:
                marks[row["prediction"]] = self._mark(task, row["prediction"])
            judged.append(row | marks[row["prediction"]])
        return judged

    def _mark(self, task: Task, prediction: str | None) -> Row:
        try:
            found = judge(self._options.judge, task, prediction)
        except CallError as error:
            return {"reward": None, "judgement": {"error": str(error)}}
        return {"reward": found.reward, "judgement": {"exact": found.exact, "f1": found.f1, "reason": found.reason}}

    def _learn(self, row: Row) -> None:
        self._memory.rate(row["run"], row["reward"], reason=row["judgement"]["reason"])

    def _is_done(self, rows: list[Row]) -> bool:
        return len(rows) == len(self._arms) and all(map(is_settled, rows))

    def _teaches(self, rows: list[Row]) -> bool:
        return not self._options.frozen and self._is_done(rows) and rows[-1]["reward"] is not None

    def _stop_in_an_outage(self, rows: list[Row]) -> None:
        failed = next((row for row in rows if not is_settled(row)), None)
        self._failures = self._failures + 1 if failed else 0
        if failed and self._failures >= _MAX_FAILURES_IN_A_ROW:
            raise ModelError(
                f"{self._failures} tasks in a row were left unjudged; the same command resumes. "
                f"The last failure: {failure(failed)}"
            )


def failure(row: Row) -> str:
    """Why a row is not settled."""
    return str(row["error"] if row["status"] == "failed" else row["judgement"]["error"])
