import json
from urllib.parse import quote

import pytest

from casenote import Memory
from casenote.server.gate import MAX_BODY_BYTES

OPERATIONS = {
    "add": "add_note", "add_many": "add_notes", "search": "search", "get": "get_note", "list": "list_notes",
    "count": "list_notes", "update": "update_note", "delete": "delete_note", "link": "link_notes",
    "history": "history", "undo": "undo", "add_case": "add_case", "cases": "list_cases", "recall": "recall",
    "feedback": "feedback", "impact": "impact", "unblock": "unblock", "train": "train",
    "checkpoints": "list_checkpoints", "rollback": "rollback", "enrich": "enrich", "queue_status": "queue_status",
    "tidy": "tidy", "import_file": "import_rows", "export": "export_scope", "scope": "get_scope",
    "scoped": "get_scope", "scopes": "list_scopes", "delete_scope": "delete_scope",
    "runs": "list_runs", "run": "get_run", "rate": "rate_run", "import_bytes": "import_rows", "stats": "get_scope",
    "model": "get_scope", "consequences": "consequences", "recalls": "list_recalls", "get_recall": "get_recall",
    "blame": "blame", "block": "block", "lessons": "list_lessons", "delete_lesson": "delete_lesson",
    "add_messages": "add_messages", "forget": "forget", "conversation": "conversation", "authors": "list_authors",
    "rejections": "list_rejections", "delete_many": "delete_many", "profile": "get_profile",
    "correct_statement": "correct_statement", "dismiss_statement": "dismiss_statement",
}  # fmt: skip
# These act on the process, or on every scope and the server's own files.
NOT_FOR_CALLERS = {"close", "enrich_in_background", "backup", "reembed", "tokens", "once"}
# The agent and the adapters reach these through Client.
CLIENT_ONLY = {"add_run", "put_items", "get_items", "delete_items"}


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def test_every_method_of_memory_has_a_route(http):
    paths = ok(http.get("/openapi.json"))["paths"]
    assert {name for name in dir(Memory) if name[0] != "_"} == OPERATIONS.keys() | NOT_FOR_CALLERS | CLIENT_ONLY
    assert set(OPERATIONS.values()) <= {one["operationId"] for path in paths.values() for one in path.values()}
    assert ok(http.get("/health")) == {"status": "ok"}
    assert http.head("/health").status_code == 200


@pytest.mark.parametrize("id", ["n1", "a/b ?#%ü\n"])
def test_a_note_from_adding_to_deleting(http, memory, id):
    path = f"/v1/notes/{quote(id, safe='')}"
    added = http.post("/v1/notes", json={"text": "I moved to Lisbon", "id": id, "author": "Ana", "time": "2026-05-03"})
    assert (added.status_code, added.json()["time"][:10]) == (201, "2026-05-03")
    [other] = ok(http.post("/v1/notes/batch", json={"notes": [{"text": "42"}]}))["notes"]
    assert other["text"] == "42"
    best = ok(http.post("/v1/search", json={"query": "where does Ana live?"}))["hits"][0]
    assert best["note"]["id"] == id and "person named" in best["why"]

    ok(http.post("/v1/links", json={"source": id, "target": other["id"], "kind": "supports"}))
    changed = ok(http.patch(path, json={"text": "I moved to Porto", "author": None}))
    assert (changed["text"], changed["author"], changed["links"][0]["kind"]) == ("I moved to Porto", None, "supports")
    latest = ok(http.get(path.replace("notes", "history")))["items"][0]
    assert latest["changes"]["text"] == ["I moved to Lisbon", "I moved to Porto"]
    ok(http.post("/v1/undo", json={"revision_id": latest["id"]}))
    assert memory.get(id).author == ok(http.get(path))["author"] == "Ana"

    assert [http.delete(path).status_code for _ in range(2)] == [204, 404]


def test_the_recall_and_feedback_loop(http):
    first = ok(http.post("/v1/recall", json={"task": "Refund a duplicate charge"}))
    feedback = {"recall_id": first["id"], "reward": 0, "plan": ["cancel the order"], "lesson": "it recalls the parcel"}
    case = ok(http.post("/v1/feedback", json=feedback))["case"]
    assert http.post("/v1/feedback", json=feedback).status_code == 409
    second = ok(http.post("/v1/recall", json={"task": "Refund a double charge"}))
    assert [one["id"] for one in second["avoid"]] == [case["id"]] and "recalls the parcel" in second["prompt"]
    assert ok(http.get("/v1/impact"))["curve"][0]["reward"] == 0
    assert "too little" in ok(http.post("/v1/train"))["reason"]

    assert http.delete(f"/v1/notes/{case['id']}").status_code == 404
    assert ok(http.patch(f"/v1/cases/{case['id']}", json={"lesson": None}))["lesson"] is None
    ok(http.delete(f"/v1/cases/{case['id']}"))
    assert ok(http.get("/v1/cases"))["total"] == 0


def test_pages_give_each_note_once(http, memory):
    memory.add_many({"text": f"note {n}", "tags": ["odd"] * (n % 2), "metadata": {"n": n}} for n in range(14))
    offset, pages = 0, []
    while offset is not None:
        page = ok(http.get("/v1/notes", params={"tags": "odd", "limit": 3, "offset": offset}))
        pages.append([note["metadata"]["n"] for note in page["items"]])
        offset = page["next_offset"]
    assert (pages, page["total"]) == ([[13, 11, 9], [7, 5, 3], [1]], 7)
    assert ok(http.get("/v1/notes", params={"where": '{"n": 4}'}))["total"] == 1


def test_a_scope_is_exported_imported_and_erased(http, memory):
    memory.add("I moved to Lisbon", id="n1")
    memory.add_case("Refund a charge", "refund it", 1)
    report = ok(http.post("/v1/import?scope=copy", content=http.get("/v1/export").content))
    assert (report["read"]["case"], report["new_notes"], report["scopes"]) == (1, 1, ["copy"])
    ok(http.post("/v1/import?scope=copy", content="text,author\nHello,Ana", headers={"Content-Type": "text/csv"}))
    assert memory.scoped("copy").count(author="Ana") == 1
    assert ok(http.get("/v1/scopes"))["items"] == ["copy", "default"]

    assert http.delete("/v1/scope?confirm=copy").status_code == 422
    ok(http.delete("/v1/scope?scope=copy&confirm=copy"))
    assert (memory.scoped("copy").count(), memory.count()) == (0, 1)


def test_bad_input_is_refused_by_the_name_of_its_field(http, memory):
    memory.add("kept", id="n1")
    faults = [
        ("POST /v1/notes", {}, "text"),
        ("POST /v1/notes", {"text": 42}, "text"),
        ("POST /v1/notes", {"text": " "}, "text"),
        ("POST /v1/notes", {"text": "a\0"}, "text"),
        ("POST /v1/notes", {"text": "\ud800"}, "text"),
        ("POST /v1/notes", {"text": "a", "autor": "Ana"}, "autor"),
        ("POST /v1/notes", {"text": "a", "time": "soon"}, "time"),
        ("POST /v1/notes", {"text": "a", "metadata": {"a": float("nan")}}, "metadata"),
        ("POST /v1/notes?scop=bob", {"text": "a"}, "scop"),
        ("POST /v1/notes/batch", {"notes": [{"text": "a"}, {"text": None}]}, "notes.1.text"),
        ("PATCH /v1/notes/n1", {"text": None}, "text"),
        ("POST /v1/search", {"query": "a", "k": 0}, "k"),
        ("POST /v1/recall", {"task": "a", "explore": 2}, "explore"),
        ("POST /v1/feedback", {"recall_id": "a", "reward": True}, "reward"),
        ("POST /v1/import", [], "body"),
        ("GET /v1/notes?limit=-1", None, "limit"),
        ("GET /v1/notes?tag=a", None, "tag"),
        ("GET /v1/notes?where={", None, "where"),
        ("GET /v1/notes?scope=", None, "scope"),
    ]
    as_json = {"Content-Type": "application/json"}
    for request, body, field in faults:
        response = http.request(*request.split(), content=json.dumps(body), headers=as_json)
        assert (response.status_code, response.json()["detail"].split()[0].rstrip(":")) == (422, field), request
    assert "not valid JSON" in http.post("/v1/notes", content="{", headers=as_json).json()["detail"]
    assert "Content-Type" in http.post("/v1/notes", data={"text": "a"}).json()["detail"]
    assert [note.text for note in memory.list()] == ["kept"]


@pytest.mark.parametrize("path", ["/v1/notes", "/v1/import", "/mcp"])
def test_bodies_are_capped_whether_or_not_they_state_their_length(http, path):
    body = b" " * (MAX_BODY_BYTES + 1)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    for content in (body, iter([body])):
        assert http.post(path, content=content, headers=headers).status_code == 413


def test_a_failing_embedder_is_a_503_that_says_why(db, serve, tmp_path):
    with Memory(db, embedder=tmp_path / "absent") as memory:
        response = serve(memory).post("/v1/notes", json={"text": "a"})
    assert response.status_code == 503 and "tokenizer.json" in response.json()["detail"]


def test_many_are_deleted_at_once_or_not_at_all(http, memory):
    kept, *doomed = (note.id for note in memory.add_many(["Tea at five", "The van is red", "The door is blue"]))
    doomed += [memory.add_case("Paint the van", "use red", 1, notes=doomed[:1]).id, doomed[0]]
    assert http.post("/v1/delete", json={"ids": [*doomed, "nope"]}).status_code == 404
    assert (memory.count(), len(memory.cases())) == (3, 1)
    ok(http.post("/v1/delete", json={"ids": doomed}))
    assert ([note.id for note in memory.list()], memory.cases()) == ([kept], [])


@pytest.mark.one_database
def test_any_item_can_be_listed_for_forgetting(http, memory):
    memory.put_items("calls", {"a": ["Priya", "half a pair \ud800", "x" * 100_000]})
    [item] = ok(http.post("/v1/forget", json={"about": "Priya"}))["items"]
    assert item["text"].startswith('["Priya", "half a pair ?"') and len(item["text"]) == 1_000
