import asyncio
import json
import stat
import subprocess
import tomllib
from pathlib import Path

import mcp
import pytest
from click.testing import CliRunner
from support.serving import served

from casenote import InputError, Memory
from casenote.cli import casenote
from casenote.coding.jsonc import JsonFile
from casenote.coding.project import project_scope

THEIRS = '{\n  // mine\n  "mcpServers": {\n    "other": {"env": {"API_KEY": "abcd1234efgh"}}\n  },\n  "version": 1,\n'
THEIRS += '  "hooks": {\n    "SessionStart": [\n      {"hooks": [{"command": "echo casenote"}]}\n    ]\n  }\n}\n'
THEIRS_TOML = '# mine\n[mcp_servers.other]\nenv = { API_KEY = "abcd1234efgh" }\n'
CLIENTS = {
    "claude-code": (".claude.json", ".claude/settings.json", {"SessionStart", "UserPromptSubmit", "Stop"}),
    "codex": (".codex/config.toml", ".codex/hooks.json", {"SessionStart", "UserPromptSubmit", "Stop"}),
    "cursor": (".cursor/mcp.json", ".cursor/hooks.json", {"sessionStart", "beforeSubmitPrompt", "afterAgentResponse"}),
    "gemini-cli": (".gemini/settings.json", ".gemini/settings.json", {"SessionStart", "BeforeAgent", "AfterAgent"}),
}


def connect(*arguments, status=0, input=None):
    result = CliRunner().invoke(casenote, ["connect", *map(str, arguments)], input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def files(home):
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in home.rglob("*") if path.is_file()}


def server_of(home, client):
    text = (home / CLIENTS[client][0]).read_text("utf-8-sig")
    return (tomllib.loads(text)["mcp_servers"] if client == "codex" else JsonFile(text).value["mcpServers"])["casenote"]


def hooks_of(home, client):
    events = JsonFile((home / CLIENTS[client][1]).read_text("utf-8-sig")).value["hooks"]
    hooks = [
        (event, hook) for event, groups in events.items() for group in groups for hook in group.get("hooks", [group])
    ]
    return [(event, hook) for event, hook in hooks if hook["command"] != "echo casenote"]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("client", CLIENTS)
def test_connecting_is_shown_safe_to_repeat_and_undone_exactly(home, client, windows):
    for name in CLIENTS[client][:2]:
        text = THEIRS_TOML if name.endswith(".toml") else THEIRS
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text, "utf-8-sig" if windows else "utf-8", newline="\r\n" if windows else "\n")
    before = files(home)
    shown = connect(client, input="n\n", status=1).stdout
    assert files(home) == before and f"hook {client}" in shown and "abcd1234efgh" not in shown
    connect(client, input="y\n")
    connected = files(home)
    assert "already connected" in connect(client).stderr and files(home) == connected
    connect(client, "--yes", "--db", "other.db")
    assert server_of(home, client)["args"][-2:] == ["--db", str(Path("other.db").resolve())]
    assert sorted(event for event, _ in hooks_of(home, client)) == sorted(CLIENTS[client][2])
    assert {hook["timeout"] for _, hook in hooks_of(home, client)} == {60_000 if client == "gemini-cli" else 60}
    connect(client, "--remove", "--yes")
    assert files(home) == before
    assert "not connected" in connect(client, "--remove").stderr


def test_a_file_that_cannot_be_read_stops_every_change(home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"hooks": {')
    with pytest.raises(InputError, match=r"settings.json: .*line 1"):
        connect("claude", "--yes")
    assert list(files(home)) == [".claude/settings.json"]


def test_a_link_and_its_permissions_stay(home):
    (real := home / "dotfiles.json").write_text("{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    connect("claude-code", "--yes")
    assert (home / ".claude.json").is_symlink() and "casenote" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_what_is_written_runs_and_keeps_to_the_project(home, tmp_path, serve_with_token):
    """From an agent's bare environment, in a project whose .env names another store, against a server."""
    memory, url, token = serve_with_token
    assert token not in connect("claude-code", "--yes", "--url", url, "--token", token).output
    [secrets] = [home / name for name, content in files(home).items() if token.encode() in content]
    assert stat.S_IMODE(secrets.stat().st_mode) == 0o600
    (project := tmp_path / "my shop").mkdir()
    (project / ".env").write_text("CASENOTE_SCOPE=elsewhere\n")
    entry, bare = server_of(home, "claude-code"), {"HOME": str(home)}

    async def remember():
        async with mcp.Client(mcp.StdioServerParameters(**entry, env=bare, cwd=project)) as client:
            await client.call_tool("remember", {"text": "The staging database listens on port 5433"})

    asyncio.run(remember())
    assert memory.scoped(project_scope(project)).count() == 1
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(project), "prompt": "Which port does staging use?"}
    command = dict(hooks_of(home, "claude-code"))["UserPromptSubmit"]["command"]
    hook = subprocess.run(
        command, shell=True, input=json.dumps(event), env=bare, cwd=project, capture_output=True, text=True
    )
    assert "5433" in hook.stdout, hook.stderr
    connect("claude-code", "--remove", "--yes")
    assert not secrets.exists()


@pytest.fixture
def serve_with_token(tmp_path):
    with Memory(tmp_path / "served.db") as memory, served(memory) as url:
        yield memory, url, memory.tokens.create(prefix="project:")[1]
