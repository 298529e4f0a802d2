import json

import pytest

from casenote.bench.recall import read_beam


@pytest.mark.one_database
def test_links_raise_two_hop_recall(cli, shared_data):
    recall = json.loads(cli("bench", "hotpotqa", shared_data / "hotpotqa", "--json").stdout)["recall"]
    assert recall["casenote"]["all"] >= 0.9
    assert recall["casenote"]["all"] > recall["without links"]["all"] + 0.05


@pytest.mark.one_database
def test_recall_on_a_conversation_that_was_not_fitted(cli, shared_data, tmp_path):
    conversations = json.loads((shared_data / "locomo" / "locomo10.json").read_bytes())
    (tmp_path / "one.json").write_text(json.dumps(conversations[-1:]))
    recall = json.loads(cli("bench", "locomo", "one.json", "--no-ablations", "--json").stdout)["recall"]
    assert recall["casenote"]["all"] >= 0.8
    assert recall["cosine alone"]["all"] < 0.6


def test_beam_is_read_by_its_protocol(shared_data):
    chats = read_beam(shared_data / "beam")
    assert [sum(question.fit for question in chat.questions) for chat in chats] == [14] * 6 + [0] * 4
    for chat in chats:
        assert not any("->->" in note["text"] or note["time"] is None for note in chat.notes)
        assert all(question.evidence <= {note["id"] for note in chat.notes} for question in chat.questions)
