import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from casenote import Memory

# The suite runs in two processes, which would starve each other with a BLAS thread per core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_POSTGRES = os.environ.get("CASENOTE_TEST_POSTGRES")
_SETTINGS = ("CASENOTE_", "OPENAI_", "AZURE_", "MEMORY_", "META_MODEL", "EXEC_MODEL", "SEARXNG_", "SERPAPI_")


def pytest_generate_tests(metafunc):
    if "db" in metafunc.fixturenames:
        both = _POSTGRES and not metafunc.definition.get_closest_marker("one_database")
        metafunc.parametrize("db", ["sqlite", "postgres"] if both else ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test can reach the developer's store, keys or `.env` file."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS) and not name.startswith("CASENOTE_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CASENOTE_DB", str(tmp_path / "default.db"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def db(request, tmp_path):
    """The location of an empty store: a file, and also a schema if CASENOTE_TEST_POSTGRES holds a URL."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else str(tmp_path / "memory.db")


@pytest.fixture
def postgres():
    """The URL of an empty store in PostgreSQL."""
    if not _POSTGRES:
        pytest.skip("no PostgreSQL; set CASENOTE_TEST_POSTGRES to the URL that `.ci/postgres start` prints")
    from casenote.store.postgres.scratch import scratch_schema

    with scratch_schema(_POSTGRES) as url:
        yield url


@pytest.fixture
def memory(db):
    with Memory(db) as opened:
        yield opened


@pytest.fixture
def cli(db):
    """Runs the real command on the `db` store, and checks its exit status."""

    def run(*arguments, status=0, input=None, env=None):
        result = subprocess.run(
            [sys.executable, "-m", "casenote", *map(str, arguments)],
            input=input or "",
            env={**os.environ, "CASENOTE_DB": db, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("CASENOTE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set CASENOTE_TEST_DATA to their folder")
    return folder
