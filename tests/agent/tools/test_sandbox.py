import asyncio
from functools import partial

import pytest

from casenote.agent.tools import ToolResult, processes
from casenote.agent.tools.sandbox import bubblewrap_fault
from casenote.agent.tools.workspace import Workspace
from casenote.errors import InputError


@pytest.fixture(scope="module")
def bubblewrap(tmp_path_factory):
    if fault := asyncio.run(bubblewrap_fault(Workspace(tmp_path_factory.mktemp("probe")))):
        pytest.skip(f"bubblewrap cannot be used: {fault}")


@pytest.fixture(params=["bubblewrap", "monty"])
def python(request, call):
    if request.param == "bubblewrap":
        request.getfixturevalue("bubblewrap")
    return lambda code, **options: call("python", {"code": code}, sandbox=request.param, **options)


@pytest.fixture
def jailed(call, bubblewrap):
    return partial(call, sandbox="bubblewrap")


def test_prints_and_the_last_value_are_shown(python):
    assert python("```python\nprint('a')\n6 * 7\n```") == ToolResult("a\n42")


def test_an_error_is_shown_after_the_output(python):
    result = python("print('before')\n1 / 0")
    assert result.is_error and result.text.startswith("before\nZeroDivisionError")


def test_code_sees_the_workspace_and_named_files_and_no_others(python, tmp_path):
    named, secret = tmp_path / "named.txt", tmp_path / "secret.txt"
    named.write_text("given")
    secret.write_text("hidden")
    (tmp_path / "work/link").symlink_to(secret)
    python("with open('out.txt', 'w') as f:\n  f.write(open('/files/named.txt').read())", files=[named])
    assert (tmp_path / "work/out.txt").read_text() == "given"
    for code in (
        f"open('{secret}').read()",
        "open('link').read()",
        "open('/files/named.txt', 'w').write('x')",
    ):
        assert python(code, files=[named]).is_error
    assert named.read_text() == "given"


def test_time_and_memory_are_limited(python):
    result = python("while True: pass", code_seconds=0.3)
    assert result.is_error and ("0.3 seconds" in result.text or "time limit" in result.text)
    assert "MemoryError" in python("x = 'a' * 3 * 2**30").text


def test_there_is_no_network_and_no_secret_in_the_environment(jailed, site, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "hidden")
    code = f"import urllib.request\nurllib.request.urlopen('{site.url}')"
    assert "URLError" in jailed("python", {"code": code}).text and not site.seen
    environment = jailed("shell", {"command": "env"}).text
    assert "PATH=" in environment and "hidden" not in environment


def test_installed_packages_can_be_imported(jailed):
    assert jailed("python", {"code": "import numpy\nnumpy.arange(4).sum()"}) == ToolResult("6")


@pytest.mark.parametrize(
    ("command", "causes"),
    [
        ("yes", ["printed too much"]),
        ("truncate -s 200M big; exit $?", ["size limit", "too large"]),
        ("for n in $(seq 80); do sleep 9 & done; wait", ["more than 64 processes", "fork"]),
        ("echo no >&2; exit 3", ["no\nExit code 3."]),
    ],
)
def test_shell_limits(jailed, command, causes):
    text = jailed("shell", {"command": command}, code_seconds=5).text
    assert any(cause in text for cause in causes)


def test_memory_is_counted_over_all_processes(jailed, monkeypatch):
    monkeypatch.setattr(processes, "MAX_MEMORY_BYTES", 100_000_000)
    one = "python -c 'import time; x = b\"x\" * 50_000_000; time.sleep(20)'"
    assert "too much memory" in jailed("shell", {"command": f"{one} & {one} & {one} & wait"}).text


def test_a_bubblewrap_that_fails_gives_monty_and_no_shell(call, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert call("python", {"code": "import sys\nsys.platform"}, sandbox="auto") == ToolResult("monty")
    assert "There is no tool" in call("shell", {"command": "true"}, sandbox="auto").text
    with pytest.raises(InputError, match="no namespaces"):
        call("python", {"code": "1"}, sandbox="bubblewrap")


def test_the_host_is_used_when_asked_for(call, tmp_path):
    assert call("shell", {"command": "pwd"}, sandbox="host") == ToolResult(str(tmp_path / "work"))


def test_a_dotenv_file_cannot_ask_for_the_host(call, tmp_path):
    (tmp_path / ".env").write_text("CASENOTE_SANDBOX=host")
    with pytest.raises(InputError, match="cannot set"):
        call("shell", {"command": "pwd"}, sandbox=None)


def test_with_no_working_sandbox_no_code_tool_is_offered(call, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "absent"))
    assert "There is no tool" in call("python", {"code": "1"}, sandbox="auto").text
