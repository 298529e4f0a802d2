import pytest


@pytest.fixture(autouse=True)
def _no_sandbox(_isolated, monkeypatch):
    """Trying the sandbox would add a process to each run."""
    monkeypatch.setenv("CASENOTE_SANDBOX", "off")
    monkeypatch.delenv("JUDGE_MODEL", raising=False)
