"""What reaches standard output: results alone, and stored text only as text."""

import io

import pytest
from click.testing import CliRunner

from casenote.cli import casenote

pytestmark = pytest.mark.one_database


def test_recall_reads_standard_input_and_prints_only_the_prompt(cli, memory):
    task = "Refund the duplicate charge"
    nothing = cli("recall", "-", input=task)
    assert nothing.stdout == "" and "No memory" in nothing.stderr
    memory.add(f"{task} through the billing page")
    result = cli("recall", "-", input=f"{task}\n")
    assert result.stdout == memory.recall(task).prompt + "\n"
    assert "casenote feedback" in result.stderr


def test_no_field_forges_a_line_or_steers_the_terminal(db, memory):
    trick = "x\nFORGED\rFORGED\u2028FORGED\x85FORGED\x1b[2J\x9b2J\u202e"
    names = dict.fromkeys(("id", "author", "thread", "source", "context", "category"), trick)
    note = memory.add("Refund the charge \x9b\u202e", **names, tags=[trick], keywords=[trick], metadata={trick: trick})
    memory.link(note, memory.add("Another note"), reason=trick)
    case = memory.add_case("Refund the charge", [trick], 1, lesson=trick, reason=trick)
    memory.scoped(trick).add("In another scope")
    memory.scoped(trick).tokens.create(trick)
    commands = [["list"], ["list", "--scopes"], ["search", "refund"], ["show", note.id], ["show", case.id]]
    commands += [["history", note.id], ["token", "list"], ["impact"], ["tidy"], ["recall", "Refund the charge"]]
    commands += [["edit", note.id, "--tag", "new"], ["export", "--all-scopes"], ["list", "--json"], ["delete", note.id]]
    for command in commands:
        result = CliRunner().invoke(casenote, ["--db", db, *command], catch_exceptions=False)
        assert result.exit_code == 0 and result.output
        assert all(line.isprintable() and not line.startswith("FORGED") for line in result.output.split("\n")), command


def test_an_export_with_escapes_reads_back_the_same(memory):
    text, exported = "Red \x9b31m, reversed \u202e and a backslash \\\x7f", io.StringIO()
    memory.add(text)
    memory.export(exported)
    memory.scoped("copy").import_bytes(exported.getvalue().encode())
    assert exported.getvalue().isascii() and [note.text for note in memory.scoped("copy").list()] == [text]
