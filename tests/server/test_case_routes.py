import pytest
from support.word_embedder import WordCounts

from casenote import Client, Memory

TASK = "refund the late order"


@pytest.fixture
def memory(db):
    with Memory(db, embedder=WordCounts()) as opened:
        yield opened


@pytest.mark.one_database
def test_a_recall_is_read_back_corrected_and_blamed(memory, http):
    good, bad = memory.add_case(TASK, "escalate", 1), memory.add_case(TASK, "wait", 0)
    recall = http.post("/v1/recall", json={"task": TASK}).json()
    path = f"/v1/recalls/{recall['id']}"
    assert [(plan["case"], plan["advice"]) for plan in recall["plans"]] == [(good.id, "imitate"), (bad.id, "avoid")]
    for reward, replace, status in ((1, False, 200), (0, False, 409), (0, True, 200)):
        feedback = {"recall_id": recall["id"], "reward": reward, "replace": replace}
        assert http.post("/v1/feedback", json=feedback).status_code == status
    logged = http.get(path).json()
    assert (logged["prompt"], logged["plans"], logged["reward"]) == (recall["prompt"], recall["plans"], 0)
    assert http.get("/v1/recalls").json()["items"] == [logged]

    rewards = [int("escalate" in prompt) for prompt in http.post(f"{path}/blame", json={}).json()["prompts"]]
    [first, _] = http.post(f"{path}/blame", json={"rewards": rewards}).json()["blame"]["memories"]
    assert (first["id"], first["verdict"]) == (good.id, "helps")
    assert "one number for each" in http.post(f"{path}/blame", json={"rewards": [1]}).text
    with Client(str(http.base_url)) as client:
        assert client.blame(recall["id"], lambda prompt: "escalate" in prompt).memories[0].id == good.id

    assert [case["id"] for case in http.get("/v1/cases?q=WAIT&worked=false").json()["items"]] == [bad.id]
    assert http.get("/v1/impact").json()["plans"]["total"] == 2
    assert http.get(f"/v1/consequences/{bad.id}").json()["runs_deleted"] == []
    assert http.patch(f"/v1/cases/{bad.id}", json={"lesson": "x", "revision": "old"}).status_code == 409
    assert http.get("/v1/runs?rated=true").json()["total"] == http.get("/v1/lessons").json()["total"] == 0
