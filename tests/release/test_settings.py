from pathlib import Path

import pytest

from casenote import InputError, Memory
from casenote.settings import Setting, Settings

ROOT = Path(__file__).parents[2]
VARIABLES = [name for value in vars(Settings).values() if isinstance(value, Setting) for name in value.variables]


def test_the_manual_lists_every_setting():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert len(VARIABLES) == len(set(VARIABLES)) > 30
    assert [name for name in VARIABLES if f"`{name}" not in manual] == []


def test_the_environment_outranks_the_file_and_is_read_once(monkeypatch):
    Path(".env").write_text("CASENOTE_SCOPE=file\nCASENOTE_WORKERS=7\n")
    monkeypatch.setenv("CASENOTE_SCOPE", "environment")
    monkeypatch.setenv("CASENOTE_WORKERS", "")
    settings = Settings.read()
    monkeypatch.setenv("CASENOTE_SCOPE", "later")
    assert (settings.scope, settings.workers, settings.top_k) == ("environment", 7, 4)
    with pytest.raises(AttributeError):
        settings.scope = "changed"


def test_a_bad_value_stops_only_the_work_that_needs_it(monkeypatch):
    for name in ("CASENOTE_TIMEOUT", "CASENOTE_POOL_SIZE", "CASENOTE_WORKERS", "MEMORY_TOP_K"):
        monkeypatch.setenv(name, "many")
    with Memory(":memory:", llm="unused") as memory:
        assert memory.count() == 0
        with pytest.raises(InputError, match="MEMORY_TOP_K must be a whole number, not 'many'"):
            memory.recall("anything")


def test_a_repr_shows_no_key(monkeypatch):
    Path(".env").write_text("SERPAPI_API_KEY=from-the-file\n")
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    assert "from-the" not in repr(Settings.read())
