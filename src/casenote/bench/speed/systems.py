"""Each measured system behind one interface. All embed with the same model, and none calls an LLM.

This file also runs in the peers' environment, so each system is imported only when it is made.
"""

import os
from pathlib import Path
from typing import Any, Protocol

Turn = dict[str, Any]
K = 10


class System(Protocol):
    def add(self, turn: Turn) -> object: ...

    def add_many(self, turns: list[Turn]) -> object: ...

    def search(self, query: str) -> list[Any]: ...


class Casenote:
    def __init__(self, location: Path, scope: str = "default") -> None:
        from casenote.context import Context
        from casenote.memory import Memory

        self.context = Context.open(location, scope=scope, embedder="default")
        self.memory = Memory(self.context)

    def add(self, turn: Turn) -> object:
        return self.memory.add(**turn)

    def add_many(self, turns: list[Turn]) -> object:
        return self.memory.add_many(turns)

    def search(self, query: str) -> list[Any]:
        return self.memory.search(query, K)


class Mem0:
    """As installed from PyPI: a local Qdrant, and no BM25. `infer=False` skips its LLM call."""

    def __init__(self, folder: Path, model: Any) -> None:
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder.with_name("mem0-home"))}
        from mem0 import Memory

        folder.mkdir(exist_ok=True)
        # It builds its OpenAI clients at once, though neither is ever called here.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        vectors = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": model.embed(["a"]).shape[1]}
        self._memory = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": vectors},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = _Mem0Embedder(model)

    def add(self, turn: Turn) -> object:
        return self.add_many([turn])

    def add_many(self, turns: list[Turn]) -> object:
        messages = [{"role": "user", "name": turn["author"], "content": turn["text"]} for turn in turns]
        return self._memory.add(messages, user_id="user", infer=False)

    def search(self, query: str) -> list[Any]:
        return list(self._memory.search(query, top_k=K, filters={"user_id": "user"}, threshold=0)["results"])


class _Mem0Embedder:
    def __init__(self, model: Any) -> None:
        self._model = model

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> Any:
        return self._model.embed(texts).tolist()


class Chroma:
    """Vectors alone, as A-MEM uses it."""

    def __init__(self, folder: Path, model: Any) -> None:
        import chromadb

        client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
        self._notes = client.get_or_create_collection("notes", embedding_function=None)
        self._model = model

    def add(self, turn: Turn) -> object:
        return self.add_many([turn])

    def add_many(self, turns: list[Turn]) -> object:
        texts = [turn["text"] for turn in turns]
        return self._notes.add(
            ids=[os.urandom(8).hex() for _ in turns],
            embeddings=self._model.embed(texts),
            documents=texts,
            metadatas=[{name: turn[name] for name in ("author", "time", "thread")} for turn in turns],
        )

    def search(self, query: str) -> list[Any]:
        return list(self._notes.query(query_embeddings=self._model.embed([query]), n_results=K)["documents"][0])
