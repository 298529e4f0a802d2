"""The executor: it carries out one step with tools."""

import json
from dataclasses import replace

from casenote.agent.grounding import miscopied, ungrounded
from casenote.agent.history import Work, conversation, with_reminder
from casenote.agent.progress import Progress
from casenote.agent.tools import Toolbox, ToolResult
from casenote.llm import BadReplyError, Message, Model, Reply, ToolCall, ToolSpec, call_model
from casenote.llm.text import storable
from casenote.records.runs import Step

_INSTRUCTION = "Do the latest step of the task. Call a tool for it, then state the result in one short sentence."
_NO_CALLS_LEFT = "No tool calls are left."


class Executor:
    def __init__(self, model: Model, toolbox: Toolbox, progress: Progress) -> None:
        self._model = model
        self._toolbox = toolbox
        self._progress = progress
        self._specs = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in toolbox.tools]
        self._last_calls: dict[tuple[str, str], ToolResult] = {}
        self._retried = False
        self._has_replied = False
        self._failure: BadReplyError | None = None

    @property
    def out_of_calls(self) -> bool:
        return self._progress.tool_calls >= self._progress.limits.tool_calls

    def raise_if_never_answered(self) -> None:
        """With every request refused, an answer could only be the planner's guess."""
        if self._failure and not self._has_replied:
            raise self._failure

    async def carry_out(self, step: str) -> None:
        work = Work(step)
        self._progress.history.append(work)
        self._progress.add(Step("step", step))
        first = len(self._progress.steps)
        work.result = await self._work_on(work)
        calls = [step for step in self._progress.steps[first:] if step.kind == "tool"]
        useful = [call.text for call in calls if not call.is_error]
        # Failed calls at the end of a step must not hide what an earlier one found.
        if useful and calls[-1].is_error and calls[-1].text in work.result:
            work.result = f"{useful[-1]}\n{work.result}"
        self._progress.add(Step("result", work.result))

    async def _work_on(self, work: Work) -> str:
        """The model's own account of the step if it gives a sound one, and otherwise its tools' latest output."""
        progress, output, corrected = self._progress, "", False
        while True:
            try:
                reply = await self._ask()
            except BadReplyError as error:
                progress.problem(str(error))
                self._failure = error
                return output
            if reply.tool_calls:
                if repeated := self._repeated(reply):
                    progress.problem("the executor repeated its last call, so that result stands")
                    return repeated
                if self.out_of_calls:
                    return output
                output = await self._call_tools(reply, work)
                continue
            text = storable(reply.text).strip()
            unfounded = ungrounded(text, progress.sources) if self._specs else []
            if output and (not text or any(miscopied(number, [output]) for number in unfounded)):
                progress.problem(f"the executor's account {text[:200]!r} does not match the tool, whose output stands")
                return output
            if corrected or (text and (not unfounded or self.out_of_calls)):
                return text
            corrected = True
            fault = f"{unfounded[0]} is in no tool result. Call a tool to get it." if text else "The reply was empty."
            progress.problem(fault)
            work.exchanges.append([replace(reply.as_message(), text=text or "(nothing)"), Message("user", fault)])

    async def _ask(self) -> Reply:
        progress, limits = self._progress, self._progress.limits
        first, *later = conversation(progress.history, limits.history_tokens)
        messages = [Message("system", _INSTRUCTION), Message("user", f"Task: {progress.task}\n{first.text}"), *later]
        messages = with_reminder(messages, progress.task)
        reply = await progress.consult(
            lambda: call_model(self._model, messages, tools=self._specs, max_tokens=limits.reply_tokens)
        )
        self._has_replied = True
        return reply

    def _repeated(self, reply: Reply) -> str | None:
        """The earlier output, if the reply only asks again for what it just got. A failure may be retried once.

        After any other call the same one may give something new, so only the last turn counts.
        """
        earlier = [self._last_calls.get(_identity(call)) for call in reply.tool_calls]
        results = [result for result in earlier if result]
        if len(results) < len(earlier):
            self._retried = False
            return None
        if not self._retried and any(result.is_error for result in results):
            self._retried = True
            return None
        return "\n".join(dict.fromkeys(result.text for result in results))

    async def _call_tools(self, reply: Reply, work: Work) -> str:
        progress, results = self._progress, dict[tuple[str, str], ToolResult]()
        for call in reply.tool_calls:
            if _identity(call) in results or self.out_of_calls:
                continue
            progress.tool_calls += 1
            result = results[_identity(call)] = await self._toolbox.call(call.name, call.arguments)
            progress.notes += result.notes
            name, arguments = storable(call.name), storable(call.arguments)
            progress.add(Step("tool", result.text, tool=name, arguments=arguments, is_error=result.is_error))
        refusal = ToolResult(_NO_CALLS_LEFT, True)
        answers = [
            Message("tool", results.get(_identity(c), refusal).text, tool_call_id=c.id) for c in reply.tool_calls
        ]
        work.exchanges.append([reply.as_message(), *answers])
        self._last_calls = results
        return "\n".join(result.text for result in results.values())


def _identity(call: ToolCall) -> tuple[str, str]:
    try:
        return call.name, json.dumps(json.loads(call.arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return call.name, call.arguments
