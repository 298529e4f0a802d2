import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from casenote.errors import InputError, ModelError
from casenote.llm import Message, Reply, call_model, require_model, resolve_model
from casenote.testing import ScriptedModel

HELLO = [Message("user", "Hello")]


def test_a_key_alone_names_no_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    with pytest.raises(ModelError, match="no model is named.*--model or CASENOTE_MODEL"):
        require_model(resolve_model(None))


def test_argument_then_environment_then_dotenv(server, monkeypatch):
    Path(".env").write_text("CASENOTE_MODEL=file")
    assert resolve_model(None).name == "file"
    monkeypatch.setenv("CASENOTE_MODEL", "environment")
    assert resolve_model(None).name == "environment"
    assert resolve_model("argument").name == "argument"
    assert resolve_model("") is None
    own = ScriptedModel()
    assert resolve_model(own) is own


def test_things_that_are_not_models():
    with pytest.raises(InputError, match="not int"):
        resolve_model(3)
    with pytest.raises(ModelError, match="must return a Reply"):
        call_model(SimpleNamespace(name="own", complete=lambda *_, **__: "text"), HELLO)


def test_naming_a_model_loads_no_heavy_library(server):
    code = (
        "import sys, casenote.llm, casenote.testing; casenote.llm.resolve_model('m');"
        "print(sorted({'openai', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_scripted_replies_of_each_kind():
    model = ScriptedModel(["a", {"b": 1}, Reply("c"), lambda messages: messages[0].text, OSError("down")])
    assert [model.complete(HELLO).text for _ in range(4)] == ["a", '{"b": 1}', "c", "Hello"]
    with pytest.raises(OSError, match="down"):
        model.complete(HELLO, max_tokens=3)
    assert (model.calls[4].prompt, model.calls[4].max_tokens) == ("Hello", 3)
    with pytest.raises(ModelError, match="no reply left for call 6"):
        model.complete(HELLO)
    with pytest.raises(InputError, match="in a list"):
        ScriptedModel("one reply")


def test_threads_get_each_scripted_reply_once():
    texts = [f"{number:03}" for number in range(200)]
    model = ScriptedModel(texts)
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: model.complete(HELLO).text, texts)) == texts
