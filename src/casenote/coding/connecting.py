"""Put casenote's MCP server and hooks into a coding agent's settings, or take them out."""

import difflib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casenote.coding.clients import CodingAgent
from casenote.coding.jsonc import JsonFile, Keys
from casenote.coding.toml_tables import with_table
from casenote.errors import InputError
from casenote.scrubbing import scrub

_SERVER = "casenote"
_HOOK_SECONDS = 60  # The hook gives up long before this by itself.
_OWN_HOOK = re.compile(r"(?<![\w.-])casenote(?:\.exe)?['\"]? hook\b")
_BOM = "\ufeff"


@dataclass(frozen=True)
class Change:
    path: Path
    before: str
    after: str

    def diff(self) -> list[str]:
        """The lines around a change may hold other servers' keys."""
        before, after = (scrub(text).splitlines() for text in (self.before, self.after))
        lines = difflib.unified_diff(before, after, str(self.path), str(self.path), n=1, lineterm="")
        return list(lines) or [f"A secret changes in {self.path}"]

    def apply(self) -> None:
        """All or nothing. A link stays a link, and a new file is its owner's alone."""
        if _read(self.path) != self.before:
            raise InputError(f"{self.path} has changed meanwhile; run the command again")
        target = self.path.resolve()
        if not self.after and not self.path.is_symlink():
            target.unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.touch(0o600)
            draft.write_bytes(self.after.encode())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def connection(agent: CodingAgent, options: Sequence[str], secrets: Mapping[str, str], *, mcp: bool) -> list[Change]:
    """The changes that make `agent` run casenote with `options`. `secrets` go to a file of their own."""
    if secrets:
        options = [*options, "--env-file", str(_secrets_file(agent))]
    program, *arguments = _program()
    server = {"command": program, "args": [*arguments, "mcp", "--project", agent.project, *options]}
    hook = _command_line([program, *arguments, "hook", agent.name, *options])
    return _changes(agent, server if mcp else None, hook, secrets)


def removal(agent: CodingAgent) -> list[Change]:
    return _changes(agent, None, None, {})


def _changes(
    agent: CodingAgent, server: dict[str, Any] | None, hook: str | None, secrets: Mapping[str, str]
) -> list[Change]:
    servers_file, hooks_file = agent.files()
    with_server = _with_toml_server if servers_file.suffix == ".toml" else _with_json_server
    lines = "".join(f"{name}={_quoted(value)}\n" for name, value in secrets.items())
    edits: list[tuple[Path, Callable[[str], str]]] = [
        (_secrets_file(agent), lambda _text: lines),
        (servers_file, lambda text: with_server(text, server)),
        (hooks_file, lambda text: _with_hooks(text, agent, hook)),
    ]
    before = {path: _read(path) for path, _ in edits}
    after = dict(before)
    for path, edit in edits:
        try:
            after[path] = _keeping_style(edit, after[path])
        except (ValueError, RecursionError) as error:
            raise InputError(f"cannot change {path}: {error}; mend it, and run the command again") from None
    return [Change(path, before[path], after[path]) for path in before if after[path] != before[path]]


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise InputError(f"cannot change {path}: it is not UTF-8 text") from None


def _keeping_style(edit: Callable[[str], str], text: str) -> str:
    plain = text.removeprefix(_BOM).replace("\r\n", "\n")
    if (edited := edit(plain)) == plain:
        return text
    return _BOM * text.startswith(_BOM) + edited.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _with_json_server(text: str, server: dict[str, Any] | None) -> str:
    file, keys = JsonFile(text), ["mcpServers", _SERVER]
    if server:  # Key by key, so that what the user added to the entry stays.
        for name, value in server.items():
            file.set([*keys, name], value)
    elif file.get(keys) is None:
        return text
    else:
        file.remove(keys)
    return file.text


def _with_toml_server(text: str, server: dict[str, Any] | None) -> str:
    return with_table(text, "mcp_servers", _SERVER, server)


def _with_hooks(text: str, agent: CodingAgent, command: str | None) -> str:
    file = JsonFile(text)
    untouched = file.text
    handler = {"command": command, "timeout": _HOOK_SECONDS * agent.timeout_units}
    if command and not agent.groups_hooks and file.get(["version"]) is None:
        file.set(["version"], 1)
    for event in agent.events:
        if command and [found for _, found in _own_hooks(file, event)] == [command]:
            continue
        for keys, _ in reversed(_own_hooks(file, event)):
            file.remove(keys)
        if command:
            file.append(
                ["hooks", event], {"hooks": [{"type": "command", **handler}]} if agent.groups_hooks else handler
            )
    return text if file.text == untouched else file.text


def _own_hooks(file: JsonFile, event: str) -> list[tuple[Keys, str]]:
    """Where each of casenote's hooks is, with its command. A group that holds no other counts as the hook."""

    def within(entries: object, keys: Keys) -> Iterator[tuple[Keys, str]]:
        for number, entry in enumerate(entries if isinstance(entries, list) else ()):
            if isinstance(entry, dict) and _OWN_HOOK.search(str(entry.get("command"))):
                yield [*keys, number], entry["command"]
            elif isinstance(entry, dict):
                for place, command in within(inner := entry.get("hooks"), [*keys, number, "hooks"]):
                    yield [*keys, number] if len(inner or ()) == 1 else place, command

    return list(within(file.get(["hooks", event]), ["hooks", event]))


def _program() -> list[str]:
    """By its full path, since a desktop client does not see the shell's PATH."""
    script = Path(sys.argv[0])
    if script.stem == "casenote" and (found := shutil.which(script)):
        return [str(Path(found).absolute())]
    return [sys.executable, "-P", "-m", "casenote"]  # -P keeps the project's own files off the import path.


def _command_line(words: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Clients use Git Bash, PowerShell or cmd there, and all three take forward slashes.
    return subprocess.list2cmdline([word.replace("\\", "/") for word in words])


def _secrets_file(agent: CodingAgent) -> Path:
    import platformdirs

    return platformdirs.user_config_path("casenote") / f"{agent.name}.env"


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
