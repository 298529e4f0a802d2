import io
import json

import pytest
from support.word_embedder import WordCounts

from casenote import AccessError, Client, InputError, Memory, ReadOnlyError

MCP = {"Accept": "application/json, text/event-stream"}


@pytest.fixture
def memory(db):
    with Memory(db, embedder=WordCounts()) as opened:
        for scope in ("acme_/ana", "acme_/bob", "acmeX/eve", "ACME_/ivy", "acme_"):
            opened.scoped(scope).add(f"The locker code of {scope}", id="n1")
        yield opened


@pytest.fixture
def acme(memory, http):
    secret = memory.tokens.create(prefix="acme_/")[1]
    http.headers["Authorization"] = f"Bearer {secret}"
    return Client(str(http.base_url), token=secret)


def test_a_prefix_covers_its_scopes_and_no_look_alike(acme, http):
    assert acme.scoped("acme_/ana").get("n1").text.endswith("ana")
    assert acme.scoped("acme_/new").add("A first note") and acme.scope == "acme_/default"
    assert acme.scopes() == ["acme_/ana", "acme_/bob", "acme_/default", "acme_/new"]
    assert http.get("/v1/scopes?prefix=acme").json()["items"] == acme.scopes()
    acme.export(text := io.StringIO(), all_scopes=True)
    assert "bob" in text.getvalue() and "eve" not in text.getvalue() and "digest" not in text.getvalue()

    search = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    search["params"] = {"name": "search", "arguments": {"query": "locker code"}}
    assert "acme_/bob" in http.post("/mcp?scope=acme_/bob", json=search, headers=MCP).text
    for scope in ("acmeX/eve", "ACME_/ivy", "acme_", "default"):
        with pytest.raises(AccessError, match="does not cover"):
            acme.scoped(scope).count()
        assert http.get("/v1/notes", params={"scope": scope}).status_code == 403
        assert http.post("/mcp", params={"scope": scope}, json=search, headers=MCP).status_code == 403
    assert http.get("/v1/notes?scope=acmeX/eve&scope=acme_/ana").status_code == 422


def test_a_search_of_several_scopes_is_refused_whole(acme, http, memory):
    ana = memory.scoped("acme_/ana")
    own = Client(str(http.base_url), token=ana.tokens.create()[1])
    for client, scopes in ((acme, ["acme_/ana", "acmeX/eve"]), (own, ["acme_/ana", "acme_/bob"])):
        for call in (client.search, client.recall):
            with pytest.raises(AccessError):
                call("locker code", scopes=scopes)
    outside = {"scopes": ["acme_/ana", "acmeX/eve"]}
    for name, arguments in (("search", {"query": "locker code"}), ("recall", {"task": "locker code"})):
        assert http.post(f"/v1/{name}", json=arguments | outside).status_code == 403
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        reply = http.post("/mcp", json=call | {"params": {"name": name, "arguments": arguments | outside}}, headers=MCP)
        assert reply.json()["result"]["isError"] and "locker" not in reply.text
    assert ana.get("n1").retrieval_count == 0
    assert {hit.scope for hit in acme.search("locker code", scopes=["acme_/ana", "acme_/bob"])} == {
        "acme_/ana",
        "acme_/bob",
    }


def test_an_import_that_names_a_scope_outside_is_refused_whole(acme, http, memory, tmp_path):
    def rows(*scopes):
        return "".join(json.dumps({"type": "note", "scope": scope, "text": "Imported"}) + "\n" for scope in scopes)

    assert http.post("/v1/import", content=rows("acme_/ana", "acmeX/eve")).status_code == 403
    (tmp_path / "rows.jsonl").write_text(rows("acme_/ana", "acmeX/eve"))
    with pytest.raises(AccessError):
        acme.import_file(tmp_path / "rows.jsonl")
    assert [memory.scoped(scope).count() for scope in ("acme_/ana", "acmeX/eve", "acme_/default")] == [1, 1, 0]
    assert http.post("/v1/import", content=rows("acme_/ana", "acme_/bob")).json()["scopes"] == [
        "acme_/ana",
        "acme_/bob",
    ]


def test_a_token_of_one_scope_gains_nothing_from_a_client(memory, http, tmp_path):
    ana = Client(str(http.base_url), token=memory.scoped("acme_").tokens.create()[1])
    assert (ana.scope, ana.scopes()) == ("acme_", ["acme_"])
    with pytest.raises(AccessError):
        ana.scoped("acme_/ana").get("n1")
    with pytest.raises(AccessError):
        ana.import_bytes(b'{"type": "note", "scope": "acme_/bob", "text": "Planted"}', keep_scopes=True)

    with Memory(":memory:", scope="acme_") as own:
        _, secret = own.tokens.create(prefix="")
        own.export(text := io.StringIO(), all_scopes=True)
    ana.import_bytes(text.getvalue().encode(), keep_scopes=True)
    assert memory.tokens.find(secret) is None


@pytest.mark.one_database
def test_only_a_clients_methods_can_be_called(acme, http, tmp_path):
    for name in ("backup", "export", "import_file", "reembed", "close", "scoped", "tokens", "_view", "__init__"):
        assert http.post(f"/v1/call/{name}", json={"path": str(tmp_path / "copy")}).status_code == 404
    for body in ('{"workers": 64}', '{"colour": 1}', "[]", '{"limit": {"$casenote": "Path", "value": "x"}}', "{"):
        assert http.post("/v1/call/enrich", content=body).status_code == 422, body


@pytest.mark.one_database
def test_a_server_opens_none_of_its_files_for_a_caller(acme, http, tmp_path):
    note = {"text": "A picture", "image": str(tmp_path / "private.png")}
    for name, body in (("add", note), ("add_many", {"items": [note]})):
        assert "opens no file" in http.post(f"/v1/call/{name}", json=body).json()["detail"]


def test_a_memory_kept_to_some_scopes_cannot_reach_the_whole_store(memory, tmp_path):
    kept = memory.scoped("acme_/ana", allowed=lambda scope: scope.startswith("acme_/"))
    widened = kept.scoped("acme_/bob", allowed=lambda scope: True)
    for call in (lambda: kept.tokens, kept.reembed, lambda: kept.backup(tmp_path / "b"), lambda: widened.scoped("x")):
        with pytest.raises(AccessError):
            call()


def test_a_read_only_token_for_every_scope(memory, http):
    token, secret = memory.tokens.create(prefix="", read_only=True)
    eve = Client(str(http.base_url), token=secret, scope="acmeX/eve")
    assert eve.search("locker") and eve.tidy() == [] and set(eve.scopes()) == set(memory.scopes())
    for write in (lambda: eve.add("a"), lambda: eve.tidy(True), eve.delete_scope):
        with pytest.raises(ReadOnlyError):
            write()
    memory.tokens.revoke(token.id)
    with pytest.raises(AccessError, match="revoked"):
        eve.count()


def test_tokens_keep_their_reach_through_an_export(memory, tmp_path):
    made = [memory.tokens.create(), memory.tokens.create(prefix="acme_/")]
    memory.export(tmp_path / "all.jsonl", all_scopes=True)
    with Memory(":memory:", embedder=WordCounts()) as copy:
        copy.import_file(tmp_path / "all.jsonl")
        assert [copy.tokens.find(secret) for _, secret in made] == [token for token, _ in made]
    with pytest.raises(InputError):
        memory.tokens.create(prefix=" ")


@pytest.mark.one_database
def test_the_commands_use_a_server(cli, http, memory):
    secret = cli("token", "create", "--prefix", "acme_/").stdout.strip()
    url = str(http.base_url)
    remote = {"CASENOTE_URL": url, "CASENOTE_TOKEN": secret, "CASENOTE_DB": ""}
    note_id = cli("add", "The van is red", "--scope", "acme_/ana", env=remote).stdout.strip()
    assert memory.scoped("acme_/ana").get(note_id).text == "The van is red"
    assert "does not cover" in cli("list", "--url", url, "--token", secret, "--scope", "acme_", status=1).stderr
    assert "needs the store itself" in cli("token", "list", env=remote, status=1).stderr
