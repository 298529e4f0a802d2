import os

import pytest
from support.openai_server import OpenAIServer

from casenote.llm import endpoint


@pytest.fixture(autouse=True)
def no_model_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "CASENOTE_MODEL", "CASENOTE_TIMEOUT")):
            monkeypatch.delenv(name)


@pytest.fixture
def server(monkeypatch):
    with OpenAIServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def openai_itself(server, monkeypatch):
    """The mock, standing where OpenAI's own address is."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr(endpoint, "OPENAI_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    return server
