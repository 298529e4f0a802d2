"""What reaches standard output: results alone, and stored text only as text."""

import pytest

pytestmark = pytest.mark.one_database


def test_recall_reads_standard_input_and_prints_only_the_prompt(cli, memory):
    task = "Refund the duplicate charge"
    nothing = cli("recall", "-", input=task)
    assert nothing.stdout == "" and "No memory" in nothing.stderr
    memory.add(f"{task} through the billing page")
    result = cli("recall", "-", input=f"{task}\n")
    assert result.stdout == memory.recall(task).prompt + "\n"
    assert "casenote feedback" in result.stderr
