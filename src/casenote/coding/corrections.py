"""Find, among a session's shell commands, each one that failed and the one that then worked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_MAX_TRIES = 8  # commands after a failure that may still be about it
_MAX_COMMAND_CHARS = 500  # A longer one is a script for the occasion.
_LOOKS = {
    "[", "awk", "cat", "cd", "diff", "du", "echo", "file", "find", "grep", "head", "jq", "less", "ls", "printenv", "ps",
    "pwd", "rg", "sed", "sleep", "sort", "stat", "tail", "test", "tree", "type", "uniq", "wc", "whereis", "which",
}  # fmt: skip
_ASKS = re.compile(r"--(?:help|version)\b|^command -v|^git (?:status|diff|log|show|branch|remote|grep|blame)\b")
_CANNOT_RUN = re.compile(
    r"not found|no such|missing script|no module named|no rule to make|unknown (?:command|option|flag)|unrecognized"
    r"|not recognized|cannot find|permission denied|externally-managed",
    re.IGNORECASE,
)
_NEVER_RAN = re.compile(
    r"doesn't want to proceed|interrupted by user|permission to use|requires approval|haven't granted|hook error"
    r"|<tool_use_error>",
    re.IGNORECASE,
)
_ERROR = re.compile(r"error|fail|fatal|cannot|refused|denied|not found|no such|no module|missing", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Command:
    """`purpose` is what it was run for. `edits` and `requests` count the session's so far."""

    line: str
    output: str
    failed: bool
    purpose: str
    edits: int = 0
    requests: int = 0
    is_new: bool = True


@dataclass(frozen=True, slots=True)
class Correction:
    task: str
    plan: tuple[str, ...]
    lesson: str


def corrections(commands: Sequence[Command]) -> Iterator[Correction]:
    """Only those whose working command is new. A test that passes once the code is mended teaches no command."""
    acts = [command for command in commands if _acts(command)]
    at = 0
    while at < len(acts):
        failure, at = acts[at], at + 1
        if not failure.failed:
            continue
        later = [one for one in acts[at : at + _MAX_TRIES] if one.requests <= failure.requests + 1]
        worked = [one for one in later if not one.failed and _error(failure) not in one.output]
        best = max(worked, key=lambda one: _likeness(failure, one), default=None)
        if best is None or not (_likeness(failure, best) or (best is later[0] and _calls_for(failure, best))):
            continue
        steps = worked[: worked.index(best) + 1]
        at += later.index(best) + 1
        mended_code = best.edits > failure.edits and _program(best.line) == _program(failure.line)
        if best.is_new and not mended_code and (len(steps) > 1 or best.line != failure.line):
            plan = tuple(dict.fromkeys(step.line for step in steps))
            when = " at first" * (best.line == failure.line)
            yield Correction(failure.purpose, plan, f"`{failure.line}` failed{when}: {_error(failure)}")


def _acts(command: Command) -> bool:
    """Whether it ran, and did more than look around."""
    if len(command.line) > _MAX_COMMAND_CHARS or (command.failed and _NEVER_RAN.search(command.output[:500])):
        return False
    return any(part.split()[0] not in _LOOKS and not _ASKS.search(part) for part in _parts(command.line))


def _parts(line: str) -> list[str]:
    unquoted = re.sub(r"\"[^\"]*+\"?|'[^']*+'?|\d?>&\d", " ", line)
    return [part.strip() for part in re.split(r"[;|&\n]", unquoted) if part.strip()]


def _program(line: str) -> str:
    return next((first for part in _parts(line) if (first := part.split()[0]) not in _LOOKS), "")


def _words(line: str) -> set[str]:
    doing = " ".join(part for part in _parts(line) if part.split()[0] not in _LOOKS)
    return set(re.findall(r"[a-z]{2,}", doing.lower())) - {"run", "exec", "sudo"}


def _likeness(failure: Command, other: Command) -> float:
    """The share of the failure's words that the other has, as "pytest" has "test". One tool's name alone is none."""
    wanted, words = _words(failure.line), _words(other.line)
    shared = {a for a in wanted if any(a == b or (min(len(a), len(b)) >= 3 and (a in b or b in a)) for b in words)}
    if shared == {_program(failure.line)} == {_program(other.line)} and len(wanted) > 1:
        return 0.0
    return len(shared) / max(len(wanted), 1)


def _calls_for(failure: Command, other: Command) -> bool:
    """The very next command is the same job under another name if the failed one could not run, or named it."""
    named = _program(other.line) != _program(failure.line) and _program(other.line) in failure.output
    return other.edits == failure.edits and (named or bool(_CANNOT_RUN.search(failure.output)))


def _error(failure: Command) -> str:
    lines = [line.strip() for line in failure.output.splitlines() if line.strip()] or ["no output"]
    told = [line for line in lines if not line.startswith(("Exit code", "Error: Exit code"))] or lines
    return next(filter(_CANNOT_RUN.search, told), next(filter(_ERROR.search, told), told[-1]))[:200]
