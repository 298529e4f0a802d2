import json
import re

import pytest
from support.stores import everything_stored, tamper
from support.word_embedder import WordCounts

from casenote.bench.simulation import SeededMemory

READING_POSTS = {"/v1/search", "/v1/recall", "/v1/forget", "/v1/recalls/n1/blame"}


@pytest.fixture
def memory(db):
    with SeededMemory(db, embedder=WordCounts()) as opened:
        yield opened.seeded(0)


def data_routes(http):
    paths = http.get("/openapi.json").json()["paths"]
    return [(method, path.replace("{id}", "n1")) for path in paths if path != "/health" for method in paths[path]]


def test_a_token_from_creation_to_revocation(cli, db, http):
    assert http.get("/v1/scope").json()["scope"] == "default"
    printed = cli("token", "create", "--scope", "ana", "--name", "laptop", "--read-only").stdout
    assert re.fullmatch(r"cn_\w+\n", printed)
    secret = printed.strip()
    header = {"Authorization": f"Bearer {secret}"}
    assert secret[-64:].encode() not in everything_stored(db)
    assert http.get("/v1/scope", headers=header).json().items() >= {"scope": "ana", "read_only": True}.items()

    [listed] = json.loads(cli("token", "list", "--json").stdout)
    assert listed["name"] == "laptop" and secret not in listed.values()
    cli("token", "revoke", listed["id"])
    assert "revoked" in http.get("/v1/scope", headers=header).json()["detail"]
    assert http.get("/v1/scope").status_code == 401, "revoking the last token must not open the server"
    assert "no such token" in cli("token", "revoke", secret, status=1).stderr


def test_once_a_token_exists_every_data_route_needs_one(http, bearer):
    bearer("ana")
    for method, path in [*data_routes(http), ("post", "/mcp")]:
        for headers in ({}, {"Authorization": "Bearer cn_wrong"}):
            response = http.request(method, path, headers=headers)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path
    assert [http.get(path).status_code for path in ("/", "/docs", "/health")] == [200] * 3


def test_the_token_alone_decides_the_scope(http, memory, bearer, tmp_path):
    bobs = memory.scoped("bob")
    bobs.add("Bob's locker code", id="n1")
    recall, bob = bobs.recall("open the locker"), bearer("bob")
    bobs.export(tmp_path / "store.jsonl", all_scopes=True)
    http.headers.update(bearer("ana"))

    assert http.get("/v1/notes?scope=bob").status_code == 403
    assert http.post("/v1/search", json={"query": "locker code"}).json() == {"hits": []}
    assert http.get("/v1/scopes").json()["items"] == ["ana"]
    assert "Bob" not in http.get("/v1/export").text
    assert [http.request(method, "/v1/notes/n1").status_code for method in ("GET", "DELETE")] == [404, 404]
    assert http.post("/v1/feedback", json={"recall_id": recall.id, "reward": 0}).status_code == 404

    # The file names Bob's scope and holds his token.
    report = http.post("/v1/import", content=(tmp_path / "store.jsonl").read_text().replace("locker", "door")).json()
    assert report["scopes"] == ["ana"] and "token" not in report["read"]
    assert http.delete("/v1/scope?confirm=ana").status_code == 204
    assert http.get("/v1/scope").json()["notes"] == 0
    assert http.get("/v1/notes/n1", headers=bob).json()["text"] == "Bob's locker code"


def test_a_read_only_token_changes_nothing_even_by_reading(http, memory, db, bearer):
    memory.add("never refund the charge", id="n1")
    for _ in range(120):
        recall = memory.recall("refund the charge", explore=0.5)
        memory.feedback(recall.id, reward=0 if recall.notes else 1)
    tamper(db, "DELETE FROM blocks")  # So that measuring impact has a memory to block.
    http.headers.update(bearer("default", read_only=True))
    before = http.get("/v1/export").text

    assert http.post("/v1/search", json={"query": "refund"}).json()["hits"]
    assert http.post("/v1/recall", json={"task": "refund the charge", "explore": 1}).json()["notes"]
    assert http.post("/v1/forget", json={"about": "refund"}).json()["notes"]
    assert http.post("/v1/forget", json={"about": "refund", "apply": True}).status_code == 403
    [effect] = http.get("/v1/impact").json()["memories"]["items"]
    assert (effect["verdict"], effect["blocked"]) == ("harms", False)
    for method, path in data_routes(http):
        if path not in READING_POSTS:
            status = http.request(method, path, json={}).status_code
            assert status in ((200, 404) if method == "get" else (403,)), (method, path)

    assert http.get("/v1/export").text == before
    assert memory.impact().memories[0].blocked


def test_without_tokens_other_sites_are_refused(http, bearer):
    port = http.base_url.port
    foreign = [
        {"Host": f"site.example:{port}"},
        {"Host": "localhost.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-Host": "site.example"},
    ]
    for headers in foreign:
        assert [http.post(path, headers=headers).status_code for path in ("/v1/train", "/mcp")] == [403, 403], headers
    for host in (f"localhost:{port}", f"[::1]:{port}"):
        assert http.get("/v1/notes", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200

    token = bearer("default")
    assert all(http.get("/v1/notes", headers=headers | token).status_code == 200 for headers in foreign)
