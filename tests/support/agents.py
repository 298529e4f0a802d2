"""Scripted replies for the agent's planner and executor."""

import json
import re

from casenote import Reply, ToolCall


def calls(*pairs):
    """A reply that calls tools, each given as a name and its arguments."""
    texts = [(name, arguments if isinstance(arguments, str) else json.dumps(arguments)) for name, arguments in pairs]
    return Reply(tool_calls=tuple(ToolCall(f"call{number}", *pair) for number, pair in enumerate(texts)))


def plan(*steps):
    return {"steps": list(steps)}


def answer(text):
    return {"answer": text, "steps": []}


def one_step(answer_for):
    """A model that plans one step, does it without tools, and answers `answer_for(task, prompt)`."""

    def reply(system, prompt):
        task = re.findall(r"^Task: (.*)", prompt, re.MULTILINE)[-1]
        if '"answer"' in system:
            return answer(answer_for(task, prompt))
        return plan(f"Look up: {task}") if '"steps"' in system else "Done."

    return reply
