import pytest

from casenote.coding.corrections import Command, corrections

EDIT, ASK = "edit a file", "the user speaks"


def found(*steps):
    """A step is a command that worked, a pair of one that failed and its output, EDIT or ASK."""
    commands = []
    for at, step in enumerate(steps):
        line, output = step if isinstance(step, tuple) else (step, "fine")
        if step not in (EDIT, ASK):
            counts = steps[:at].count(EDIT), steps[:at].count(ASK)
            commands.append(Command(line, f"Exit code 1\n{output}", isinstance(step, tuple), "the job", *counts))
    return list(corrections(commands))


@pytest.mark.parametrize(
    ("steps", "plan"),
    [
        ([("npm test", "Missing script: test"), "cat package.json", "pnpm test"], ["pnpm test"]),
        ([("python run.py", "python: command not found"), "which python3", "python3 run.py"], ["python3 run.py"]),
        ([("pytest", "No module named shop"), ("python -m pytest", "no"), "uv run pytest -q"], ["uv run pytest -q"]),
        ([("pytest", "connection refused"), ASK, "make test"], ["make test"]),
        (
            [("cargo test", "connection refused"), "docker compose up -d", "cargo test"],
            ["docker compose up -d", "cargo test"],
        ),
        ([("git push", "rejected"), "git status", "git pull --rebase", "git push"], ["git pull --rebase", "git push"]),
        ([("jest", "jest: command not found"), "make check"], ["make check"]),
        ([("pip install x", "error: use uv here"), "uv add x"], ["uv add x"]),
        ([("cd web && tsc", "error TS18003"), "cd web && tsc -p app | tail -5"], ["cd web && tsc -p app | tail -5"]),
    ],
)
def test_the_command_that_worked_is_the_plan(steps, plan):
    [correction] = found(*steps)
    assert list(correction.plan) == plan
    assert steps[0][0] in correction.lesson and correction.lesson.endswith(steps[0][1])


@pytest.mark.parametrize(
    "steps",
    [
        [("pytest", "1 failed"), EDIT, "pytest"],
        [("pytest", "1 failed"), EDIT, "ruff format .", "pytest -k dates"],
        [("make flaky", "timed out"), "make flaky"],
        [("grep -r Price src", ""), "grep -ri price src"],
        [("pytest", "1 failed"), "git stash"],
        [("git push", "rejected"), "git stash"],
        [("rm -rf build", "The user doesn't want to proceed with this tool use."), "rm -r build"],
        [("npm test", "Missing script"), ASK, ASK, "pnpm test"],
        [("npm test", "Missing script"), ("pnpm test", "Missing script")],
        [("mytool build", "bad flag"), "mytool --help"],
    ],
)
def test_what_teaches_no_command_makes_no_case(steps):
    assert found(*steps) == []


def test_a_pipe_that_hides_the_same_failure_is_no_success():
    failure = Command("npm test", "Missing script: test", True, "the job")
    assert not list(corrections([failure, Command("npm test 2>&1 | tail", "Missing script: test", False, "the job")]))
