import os

import pytest

from casenote.agent.tools import ToolResult
from casenote.agent.tools.workspace import Workspace
from casenote.errors import InputError


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret.txt").write_text("hidden")
    return tmp_path / "secret.txt"


def test_write_list_and_read(call):
    assert not call("write_file", {"path": "a/b.txt", "text": "héllo"}).is_error
    assert call("list_files", {}) == ToolResult("a/")
    assert call("list_files", {"folder": "a"}) == ToolResult("a/b.txt")
    assert call("read_file", {"path": "/workspace/a/b.txt"}) == ToolResult("héllo")
    assert call("read_file", {"path": "b.txt"}).text.endswith("Files:\na/")


def test_a_long_file_is_read_by_page_or_by_query(call, tmp_path):
    rows = ["id,city", *(f"{n},Town{n}" for n in range(700))]
    (tmp_path / "work/a.csv").write_text("\n".join(rows))
    pages = [call("read_file", {"path": "a.csv", "page": page}).text.splitlines() for page in (1, 2, 3)]
    assert [row for page in pages for row in page[:-1]] == rows
    found = call("read_file", {"path": "a.csv", "query": "town650"}).text
    assert found.startswith("id,city") and "650,Town650" in found
    assert call("read_file", {"path": "a.csv", "page": 4}) == ToolResult("The last page is 3.", True)


@pytest.mark.parametrize("path", ["../secret.txt", "{secret}", "link", "up/secret.txt", "/workspace/../secret.txt"])
def test_no_path_leaves_the_workspace(call, tmp_path, secret, path):
    (tmp_path / "work/link").symlink_to(secret)
    (tmp_path / "work/up").symlink_to(tmp_path)
    path = path.format(secret=secret)
    assert "outside the workspace" in call("read_file", {"path": path}).text
    assert "outside the workspace" in call("write_file", {"path": path, "text": "x"}).text
    assert "outside the workspace" in call("list_files", {"folder": "up"}).text
    assert secret.read_text() == "hidden"


def test_a_named_file_is_readable_and_read_only(call, secret):
    assert call("list_files", {}, files=[secret]) == ToolResult("/files/secret.txt")
    for path in (str(secret), "secret.txt", "/files/secret.txt"):
        assert call("read_file", {"path": path}, files=[secret]) == ToolResult("hidden")
        assert "read-only" in call("write_file", {"path": path, "text": "x"}, files=[secret]).text
    with pytest.raises(InputError, match="does not exist"):
        call("list_files", {}, files=["gone.txt"])


def test_a_symlink_made_after_the_check_is_not_followed(tmp_path, secret):
    named = tmp_path / "named.txt"
    named.write_text("fine")
    workspace = Workspace(tmp_path / "work", [named])
    named.unlink()
    named.symlink_to(secret)
    with pytest.raises(InputError, match="Cannot read"):
        workspace.read("named.txt")


def test_a_pipe_is_refused_without_waiting(call, tmp_path):
    os.mkfifo(tmp_path / "work/pipe")
    assert "Not a regular file" in call("read_file", {"path": "pipe"}).text
