import json
import sqlite3
from contextlib import closing
from pathlib import Path

from support.openai_server import Answer, OpenAIServer
from support.stores import tamper

from casenote import Memory


def checks(cli, *arguments, **options):
    result = json.loads(cli("doctor", "--json", *arguments, **options).stdout)
    assert result["ok"] == all(check["ok"] for check in result["checks"])
    return {check["name"]: check for check in result["checks"]}


def test_a_sound_store_and_a_working_model_pass(memory, cli):
    memory.add("Tea at four")
    memory.add_case("Make tea", plan=["boil water"], reward=1.0)
    with OpenAIServer([{"ready": True}]) as server:
        found = checks(cli, "--model", "m", env=server.env)
    assert list(found) == ["store", "integrity", "embedder", "model"]
    assert "384 dimensions" in found["embedder"]["detail"] and "valid reply" in found["model"]["detail"]


def test_every_part_is_reported_though_the_first_fails(cli):
    Path("diary.txt").write_text("Dear diary\n" * 100)
    with OpenAIServer(lambda request: Answer("no such model", status=404)) as server:
        found = checks(cli, "--db", "diary.txt", "--embedder", "./absent", "--model", "m", env=server.env, status=1)
    assert [check["ok"] for check in found.values()] == [False] * 3
    assert "name another file" in found["store"]["detail"] and "tokenizer.json" in found["embedder"]["detail"]


def test_a_missing_store_is_not_created(cli):
    assert "first add" in cli("doctor", "--db", "absent.db").stdout
    assert "no store at" in cli("backup", "copy.db", "--db", "absent.db", status=1).stderr
    assert not list(Path().glob("*.db"))


def test_rebuild_mends_a_damaged_index(db, memory, cli):
    memory.add_many({"id": id, "text": f"Okafor keeps {id}", "tags": ["t"]} for id in ("bees", "goats", "hens"))
    memory.add_case("Keep bees", plan=["buy a hive"], reward=1.0)
    tamper(
        db,
        "DELETE FROM passages WHERE id >> 16 = 1 OR shelf = 1",
        "DELETE FROM labels WHERE seq = 2",
        "DELETE FROM notes WHERE seq = 3",
    )
    if "://" in db:
        tamper(db, "UPDATE term_totals SET holders = 7")
    detail = checks(cli, status=1)["integrity"]["detail"]
    for fault in ("notes that search", "cases that search", "filters", "passages of no note", "links of no", "rebuild"):
        assert fault in detail
    assert ("term_totals" in detail) == ("://" in db)
    assert checks(cli, "--rebuild")["integrity"]["ok"]
    assert [hit.note.id for hit in memory.search("bees", tags=["t"])] == ["bees", "goats"]


def test_rebuild_mends_sqlites_own_index(cli):
    with Memory("store.db") as memory:
        memory.add("Tea at four", id="needle-one")
    with closing(sqlite3.connect("store.db")) as raw:
        (page,) = raw.execute("SELECT rootpage FROM sqlite_master WHERE name = 'notes_by_id'").fetchone()
        (size,) = raw.execute("PRAGMA page_size").fetchone()
    content = Path("store.db").read_bytes()
    start = (page - 1) * size
    Path("store.db").write_bytes(content[:start] + content[start:].replace(b"needle-one", b"needle-two", 1))
    assert "notes_by_id" in checks(cli, "--db", "store.db", status=1)["integrity"]["detail"]
    assert checks(cli, "--db", "store.db", "--rebuild")["integrity"]["ok"]


def test_reembed_switches_the_store_to_the_named_embedder(memory, cli):
    memory.add_many(["red apples", "blue whales"])
    assert "--embedder" in cli("reembed", status=1).stderr
    with OpenAIServer(dim=32) as server:
        env = {**server.env, "CASENOTE_EMBEDDER": "openai:small"}
        assert "casenote reembed --embedder openai:small" in checks(cli, env=env, status=1)["embedder"]["detail"]
        assert json.loads(cli("reembed", "--json", env=env).stdout) == {"embedder": "openai:small", "items": 2}
        assert "whales" in cli("search", "blue", "-k", 1, env=server.env).stdout
        assert server.requests[-1].body["input"] == ["blue"]
