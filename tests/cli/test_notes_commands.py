import json
import subprocess
import sys

import pytest


def test_a_note_from_add_to_delete(cli):
    note_id = cli(
        "add", "I moved to Lisbon", "--author", "Alice", "--tag", "home", "--time", "3 May 2026"
    ).stdout.strip()
    [hit] = json.loads(cli("search", "where does Alice live?", "--tag", "home", "--json").stdout)
    assert (hit["note"]["id"], hit["note"]["time"]) == (note_id, "2026-05-03T00:00:00+00:00")
    cli("edit", note_id, "I moved to Porto")
    cli("undo", json.loads(cli("history", note_id, "--json").stdout)[-1]["id"])
    assert cli("show", note_id).stdout.startswith("I moved to Lisbon\n")
    cli("delete", note_id)
    assert json.loads(cli("list", "--json").stdout) == []


def test_import_then_export_into_another_scope(cli, tmp_path):
    (tmp_path / "notes.csv").write_text("My notes\n\nText;Date\n42;29.12.2023\nBuy milk;30.12.2023\n", "utf-16")
    assert json.loads(cli("import", "notes.csv", "--json").stdout)["new_notes"] == 2
    assert json.loads(cli("import", "notes.csv", "--json").stdout)["new_notes"] == 0
    cli("--scope", "copy", "import", "-", input=cli("export").stdout)
    copied = json.loads(cli("list", "--scope", "copy", "--json").stdout)
    assert [(note["text"], note["time"][:10]) for note in copied] == [("Buy milk", "2023-12-30"), ("42", "2023-12-29")]


def test_a_bad_row_is_named_and_nothing_is_imported(cli, tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"text": "fine"}\n{"text": "late", "time": "whenever"}\n')
    assert "notes.jsonl, line 2" in cli("import", "notes.jsonl", status=1).stderr
    assert json.loads(cli("list", "--json").stdout) == []


@pytest.mark.one_database
def test_stored_text_cannot_drive_the_terminal(cli):
    text = "alarm \x1b[2J\x9b31m\u202e bells"
    cli("add", text, "--id", "n", "--author", "\x1b]0;title\x07")
    for command in (["search", "alarm"], ["show", "n"], ["history", "n"], ["list"], ["show", "n", "--json"]):
        printed = cli(*command).stdout
        assert "alarm" in printed
        assert not set(printed) & set("\x1b\x9b\x07\u202e")
    assert json.loads(printed)["text"] == text


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["show", "missing"], 1, "missing"),
        (["search", "x", "-k", "0"], 1, "k must be"),
        (["search", "x", "--where", "{"], 1, "--where"),
        (["import", "absent.csv"], 1, "absent.csv"),
        (["delete", "--all"], 1, "--yes"),
        (["add"], 2, "TEXT"),
    ],
)
def test_a_mistake_is_one_line(cli, arguments, status, cause):
    result = cli(*arguments, status=status)
    assert cause in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_importing_and_searching_load_nothing_heavy(tmp_path):
    program = (
        "import sys, os, casenote; assert not os.listdir() and 'numpy' not in sys.modules;"
        "casenote.Memory(':memory:').search('x');"
        "unneeded = {'casenote.cases', 'casenote.notes', 'casenote.records.cases', 'casenote.llm.model'};"
        "print(*sorted({'openai', 'mcp', 'pydantic', 'fastapi', 'psycopg', 'torch', *unneeded} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
