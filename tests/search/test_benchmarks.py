import json

import pytest


@pytest.mark.one_database
def test_links_raise_two_hop_recall(cli, shared_data):
    recall = json.loads(cli("bench", "hotpotqa", shared_data / "hotpotqa", "--json").stdout)["recall"]
    assert recall["casenote"]["all"] >= 0.9
    assert recall["casenote"]["all"] > recall["without links"]["all"] + 0.05


def test_recall_on_a_conversation_that_was_not_fitted(cli, shared_data, tmp_path):
    conversations = json.loads((shared_data / "locomo" / "locomo10.json").read_bytes())
    (tmp_path / "one.json").write_text(json.dumps(conversations[-1:]))
    recall = json.loads(cli("bench", "locomo", "one.json", "--no-ablations", "--json").stdout)["recall"]
    assert recall["casenote"]["all"] >= 0.8
    assert recall["cosine alone"]["all"] < 0.6
