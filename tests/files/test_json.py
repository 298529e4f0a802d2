import io
import json

import pytest

from casenote.errors import InputError
from casenote.files.reading import read_rows

WRITTEN = [{"id": 1, "content": "007", "Speaker": "Ann", "type": "bug", "scope": "ui", "tags": None}, "plain"]
NOTES = [
    {"id": "1", "text": "007", "author": "Ann", "metadata": {"type": "bug", "scope": "ui"}},
    {"text": "plain"},
]
CHAT = [{"role": role, "content": "ok"} for role in ("user", "assistant", "user")]


@pytest.mark.parametrize(
    ("name", "content"),
    [("n.jsonl", WRITTEN), ("n.json", WRITTEN), ("n.json", {"count": 2, "notes": WRITTEN}), ("n", WRITTEN)],
)
def test_containers_give_the_same_notes(read, name, content):
    assert read(name, content) == NOTES


def test_comments_and_fences_around_records(read):
    assert read("n.jsonl", '```json\n// mine\n{"text": "a // b"}\n```\n') == [{"text": "a // b"}]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(WRITTEN).encode("utf-16"))))
    assert [row.fields for row in read_rows("-")] == NOTES


@pytest.mark.parametrize("name", ["export.jsonl", "export.json"])
def test_an_export_passes_through(write, name):
    export = [
        {"type": "export", "format": 1},
        {"type": "note", "scope": "a", "id": "n", "text": " x ", "time": "2024-01-01T00:00:00", "tags": []},
        {"type": "note", "scope": "b", "id": "n", "text": "y", "author": None},
        {"type": "newer", "scope": "a", "text": "z"},
    ]
    rows = read_rows(write(name, export))
    assert [{"type": r.type, **({"scope": r.scope} if r.scope else {}), **r.fields} for r in rows] == export


def test_typed_rows_without_a_scope_are_hand_written(write):
    rows = read_rows(write("n.jsonl", [{"type": "note", "body": "x"}, {"type": "case", "task": "t", "reward": 1}]))
    assert [(r.type, r.fields) for r in rows] == [
        ("note", {"text": "x"}),
        ("case", {"task": "t", "reward": 1}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n\n{"text": "b"\n{"text": "c"}', "line 3: not valid JSON"),
        ('[\n{"text": "a"},\n{"text": ["b"]}\n]', "line 3.*text must be text"),
        ('[{"text": "a"}', "not valid JSON"),
        ('{"text": "a", "text": "b"}', "twice"),
        ('{"text": "\\ud800"}', "line 1.*Unicode"),
        ('{"title": "a"}', "--text-column"),
        ('{"text": "a", "x": ' + "[" * 40 + "]" * 40 + "}", "nested"),
        ("[" * 200_000, "nested"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read("n.json", content)


def test_turns_keep_their_ids_as_a_transcript_grows(read):
    before, after = read("chat.json", CHAT[:1]), read("chat.json", CHAT)
    assert after[:1] == before
    assert [note["author"] for note in after] == ["user", "assistant", "user"]
    assert len({note["id"] for note in after}) == 3
    assert len({note["thread"] for note in after}) == 1
    assert read("chat.json", {"messages": CHAT}) == after


def test_transcripts_that_open_alike_share_nothing(read):
    numbered = [turn | {"id": number} for number, turn in enumerate(CHAT)]
    notes = read("a.jsonl", [{"messages": CHAT}, CHAT]) + read("b.jsonl", numbered) + read("c.json", numbered)
    assert len({note["id"] for note in notes}) == 12
    assert len({note["thread"] for note in notes}) == 4


def test_content_parts_and_tool_calls(read):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "data:"}}]
    call = {"function": {"name": "zoom", "arguments": "{}"}}
    messages = [
        {"role": "user", "name": "Ann", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": ""},
    ]
    notes = read("chat.json", {"id": "c7", "messages": messages})
    assert [(n["author"], n["text"], n["thread"]) for n in notes] == [
        ("Ann", "Look\n[image]", "c7"),
        ("assistant", "[tool call: zoom {}]", "c7"),
    ]


def test_a_huge_record_is_refused_by_its_start(read):
    keys = ", ".join(f'"key number {number}": 1' for number in range(200_000))
    with pytest.raises(InputError, match="line 1: a record has more keys than the limit"):
        read("wide.json", "{" + keys + ", never parsed")
