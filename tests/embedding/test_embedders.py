import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from support.openai_server import Answer, OpenAIServer

from casenote import CasenoteError, EmbedderError, InputError, Memory
from casenote.bench.faults.embedder import HashEmbedder
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.embedding.model_files import find_model_files

NOTES = ["My dog loves the beach", "Quarterly tax is due in April"]


def best(memory, query):
    return memory.search(query, k=1)[0].note.text


@pytest.fixture
def folder(tmp_path):
    files, folder = find_model_files(DEFAULT_EMBEDDER), tmp_path / "model"
    folder.mkdir()
    (folder / "model.onnx").symlink_to(files.weights)
    shutil.copy(files.tokenizer, folder)
    return folder


def test_the_default_finds_by_meaning_with_no_key_and_no_network(memory, cli):
    memory.add_many(NOTES)
    with OpenAIServer() as server:
        found = cli("search", "puppy", "-k", 1, env={**server.env, "HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "1"})
    assert NOTES[0] in found.stdout and found.stderr == "" and server.requests == []


def test_a_vector_does_not_depend_on_its_batch():
    embedder = load_embedder("all-MiniLM-L6-v2")
    batch = embedder.embed([NOTES[0], "", "word " * 600, *(f"filler {n}" for n in range(16))])
    assert batch[0] == pytest.approx(embedder.embed(NOTES[:1])[0], abs=1e-5)
    assert np.linalg.norm(batch, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_long_note_is_found_by_any_part(memory):
    filler = " ".join(f"Item {n} of the agenda was the budget." for n in range(80))
    text = f"The violin needs new strings. {filler} Our parrot escaped. {filler} The volcano erupted at dawn."
    memory.add_many([*NOTES, "The budget meeting ran late", text])
    for query in ("what does the violin need?", "which parrot?", "when did the volcano erupt?", "lava and ash"):
        assert best(memory, query) == text


def test_a_folder_is_an_embedder_and_the_store_remembers_it(folder):
    with Memory("m.db", embedder="model") as memory:
        memory.add_many(NOTES)
    with Memory("m.db") as memory:
        assert best(memory, "puppy") == NOTES[0]
    with pytest.raises(EmbedderError, match=str(folder)):
        Memory("m.db", embedder="default")


def test_a_folder_can_ask_for_first_token_pooling(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert 0 < (load_embedder(folder).embed(NOTES[:1]) @ load_embedder("default").embed(NOTES[:1]).T).item() < 0.95


@pytest.mark.parametrize("file", ["model.onnx", "tokenizer.json", "1_Pooling/config.json"])
def test_a_damaged_model_file_is_named(folder, file):
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).unlink(missing_ok=True)
    (folder / file).write_text("nonsense")
    with Memory(":memory:", embedder=folder) as memory, pytest.raises(EmbedderError, match=file):
        memory.add("x")


def test_a_missing_folder_is_named():
    with Memory(":memory:", embedder=Path("absent")) as memory, pytest.raises(EmbedderError, match="not a folder"):
        memory.add("x")


def test_a_model_that_cannot_be_downloaded_says_what_to_do(cli, tmp_path):
    env = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "name a folder" in cli("add", "x", env=env, status=1).stderr


def test_an_endpoint_is_an_embedder(db, monkeypatch):
    with OpenAIServer(dim=48) as server:
        monkeypatch.setenv("CASENOTE_EMBEDDER_URL", server.url)
        with Memory(db, embedder="openai:tiny:v2") as memory:
            memory.add_many([*NOTES, *(f"filler {n}" for n in range(70))])
        with Memory(db) as memory:
            assert best(memory, "dog beach") == NOTES[0]
    assert {request.body["model"] for request in server.requests} == {"tiny:v2"}
    assert max(len(request.body["input"]) for request in server.requests) == 64


@pytest.mark.parametrize("answer", [Answer(status=401), Answer(body={"data": []}), Answer(body=b"<html>")])
def test_a_failing_endpoint_stores_nothing(answer, monkeypatch):
    with OpenAIServer([answer] * 2) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        memory = Memory(":memory:", embedder="openai:tiny")
        for action in (lambda: memory.add("x"), memory.reembed):
            with pytest.raises(EmbedderError, match="OPENAI_API_KEY" if answer.status == 401 else "OPENAI_BASE_URL"):
                action()
        assert (memory.count(), len(server.requests)) == (0, 2)


def test_sentence_transformers_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    memory = Memory(":memory:", embedder="sentence-transformers:any")
    with memory, pytest.raises(CasenoteError, match=r"\[sentence-transformers\]"):
        memory.add("x")


def test_sentence_transformers_finds_by_meaning():
    pytest.importorskip("sentence_transformers")
    with Memory(":memory:", embedder="sentence-transformers:sentence-transformers/all-MiniLM-L6-v2") as memory:
        memory.add_many(NOTES)
        assert best(memory, "puppy") == NOTES[0]


@dataclass
class Own:
    embed: object
    name: str = "own"
    dim: int = 2


@pytest.mark.parametrize(
    ("embed", "cause"),
    [(lambda texts: [[1, 0, 0]], "shape"), (lambda texts: [[np.nan, 0]], "not finite"), (lambda texts: 1 / 0, "zero")],
)
def test_a_faulty_object_is_named(embed, cause):
    with Memory(":memory:", embedder=Own(embed)) as memory, pytest.raises(EmbedderError, match=f"'own'.*{cause}"):
        memory.add("x")


def test_vectors_of_zeros_do_no_harm(db):
    with Memory(db, embedder=Own(lambda texts: np.zeros((len(texts), 2)))) as memory:
        memory.add_many(NOTES)
        assert [np.isfinite(hit.score) for hit in memory.search("dog")] == [True, True]


@pytest.mark.parametrize("choice", [object(), "", "openai:"])
def test_what_is_no_embedder_is_refused(choice):
    with pytest.raises(InputError, match="embedder"):
        Memory(":memory:", embedder=choice)


def test_another_embedder_is_refused_until_the_store_is_reembedded(db):
    with Memory(db, embedder=HashEmbedder()) as memory, Memory(db, embedder=HashEmbedder()) as unaware:
        for scope in ("default", "other"):
            memory.scoped(scope).add_many(NOTES)
        assert best(unaware, "dog") == NOTES[0]
        for other in ("default", None, HashEmbedder(dim=65)):
            with pytest.raises(EmbedderError, match="casenote reembed"), Memory(db, embedder=other) as refused:
                refused.add("x")
        for dim in (3, 1_000, 5_000):
            memory.reembed(HashEmbedder(f"with {dim}", dim))
            assert len(memory.search("dog")) == 2
        memory.reembed("default")
        assert best(memory.scoped("other"), "puppy") == NOTES[0]
        for use in (unaware.search, unaware.add):
            with pytest.raises(EmbedderError, match="casenote reembed"):
                use("dog")


def test_an_interrupted_reembedding_never_mixes_vectors(db):
    def interrupt(done):
        raise KeyboardInterrupt

    with Memory(db, embedder=HashEmbedder()) as memory:
        for scope in ("a", "b"):
            memory.scoped(scope).add_many(NOTES)
        with pytest.raises(KeyboardInterrupt):
            memory.reembed("default", progress=interrupt)
    with Memory(db, scope="b") as memory:
        with pytest.raises(EmbedderError, match="partly re-embedded"):
            memory.search("puppy")
        memory.reembed()
        assert best(memory, "puppy") == NOTES[0]
