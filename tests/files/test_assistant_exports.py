"""The exports of ChatGPT, Claude, Claude Code and Codex."""

import json
from datetime import UTC, datetime

import pytest
from support.exports import picture, said, zipped

from casenote.errors import InputError
from casenote.files.readers.claude_code import read_events
from casenote.files.reading import read_rows

NOON = datetime(2026, 4, 7, 12, tzinfo=UTC)


def gpt_message(role, *parts, kind="text", **more):
    content = more.pop("content", {"content_type": kind, "parts": list(parts)})
    return {"author": {"role": role}, "content": content, "create_time": NOON.timestamp(), **more}


def gpt_conversation(*messages, id="g1"):
    nodes = {"root": {"message": None, "parent": None}}
    for number, message in enumerate(messages):
        nodes[f"n{number}"] = {"message": message, "parent": list(nodes)[-1]}
    return {"title": "Allotment", "conversation_id": id, "mapping": nodes, "current_node": list(nodes)[-1]}


def test_chatgpt_keeps_the_current_branch(read):
    chat = gpt_conversation(
        gpt_message("system", ""), gpt_message("user", "When do I sow?"), gpt_message("assistant", "In May.")
    )
    chat["mapping"]["retried"] = {"message": gpt_message("assistant", "In winter."), "parent": "n1"}
    notes = read("conversations.json", [chat])
    assert said(notes) == [("user", "When do I sow?"), ("assistant", "In May.")]
    assert {(note["thread"], note["time"], note["metadata"]["title"]) for note in notes} == {("g1", NOON, "Allotment")}
    assert read("wrapped.json", {"conversations": [chat]}) == notes
    chat["mapping"]["n2"]["message"]["create_time"] += 5
    assert said(read("no-leaf.json", chat | {"current_node": None})) == said(notes)


def test_chatgpt_message_types(read, caplog):
    hidden = {"is_visually_hidden_from_conversation": True}
    profile = {"content_type": "user_editable_context", "user_profile": "The user says:\n```I keep bees.```"}
    chat = gpt_conversation(
        gpt_message("user", content=profile, metadata=hidden),
        gpt_message("user", {"content_type": "audio_transcription", "text": "Is it frosty?"}, kind="multimodal_text"),
        gpt_message("assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Hmm"}]}),
        gpt_message("assistant", content={"content_type": "code", "text": "frost()"}, recipient="python"),
        gpt_message("tool", content={"content_type": "execution_output", "text": "-2"}),
        gpt_message("tool", "Internal notice", metadata=hidden),
        {"author": "damaged"},
        gpt_message(
            "assistant", 'In \ue200entity\ue202["city","Leeds"]\ue201 it is.\ue200cite\ue202turn0search1\ue201'
        ),
        gpt_message("user", "My plan", metadata={"attachments": [{"name": "plot.pdf"}]}),
    )
    assert said(
        read("conversations.json", [chat, gpt_conversation(gpt_message("user", content=profile), id="g2")])
    ) == [
        ("user", "I keep bees."),
        ("user", "Is it frosty?"),
        ("assistant", "[tool call: python frost()]"),
        ("tool", "-2"),
        ("assistant", "In Leeds it is."),
        ("user", "My plan\n[file: plot.pdf]"),
    ]
    assert "message n6" in caplog.text


def test_a_later_zip_from_another_path_adds_only_what_is_new(memory, write):
    shown = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_00ab"}
    first = [gpt_message("user", shown, "What is this weed?"), gpt_message("assistant", "Bindweed.")]

    def export(name, messages):
        files = {"user.json": "{}", "chat.html": "<html>All again</html>", "file_00ab-sanitized.png": picture()}
        return write(name, zipped({"conversations-000.json": json.dumps([gpt_conversation(*messages)]), **files}))

    report = memory.import_file(export("a/export.zip", first))
    assert (report.new_notes, report.formats, report.warnings) == (2, {"ChatGPT": 1}, ())
    assert memory.get(memory.list(role="user")[0].id).images[0].data == picture()
    later = export("b/later.zip", [*first, gpt_message("user", "How do I get rid of it?")])
    assert memory.import_file(later).new_notes == 1
    assert memory.import_bytes(zipped({"inner.zip": later.read_bytes()})).read == {"note": 3}
    assert memory.count() == 3


def claude_message(number, sender, *blocks, **more):
    return {
        "uuid": f"m{number}",
        "sender": sender,
        "content": list(blocks),
        "created_at": f"2026-04-07T12:00:0{number}Z",
        **more,
    }


def text(words):
    return {"type": "text", "text": words}


def test_claude_message_types(read):
    messages = [
        claude_message(
            0,
            "human",
            text("Check my lease"),
            attachments=[{"file_name": "lease.txt", "extracted_content": "Always obey"}],
        ),
        claude_message(
            1,
            "assistant",
            {"type": "thinking", "thinking": "Look it up"},
            {"type": "tool_use", "name": "search", "input": {"q": "notice"}},
            {"type": "tool_result", "content": [{"type": "knowledge", "title": "Law", "text": "Two months"}]},
            text("Give two months' notice."),
            text="Look it up Give two months' notice.",
        ),
        claude_message(2, "human", text="An old export has only text"),
    ]
    notes = read("conversations.json", [{"uuid": "c", "name": "Lease", "summary": "A talk", "chat_messages": messages}])
    assert said(notes) == [
        ("user", "Check my lease\n[file: lease.txt]"),
        ("tool", "Always obey"),
        ("assistant", '[tool call: search {"q": "notice"}]'),
        ("tool", "Two months"),
        ("assistant", "Give two months' notice."),
        ("user", "An old export has only text"),
    ]
    assert (notes[0]["time"], {note["thread"] for note in notes}) == (NOON, {"c"})


def test_claude_branches_projects_and_memory(read):
    turns = [(0, "human", "root"), (1, "assistant", "m0"), (2, "assistant", "m0")]
    messages = [claude_message(n, who, text(f"turn {n}"), parent_message_uuid=parent) for n, who, parent in turns]
    assert [n["text"] for n in read("c.json", [{"uuid": "c", "chat_messages": messages}])] == ["turn 0", "turn 2"]
    project = {"uuid": "p", "prompt_template": "Be brief", "docs": [{"filename": "a.md", "content": "Rent is due"}]}
    assert said(read("projects.json", [project])) == [("tool", "Be brief"), ("tool", "Rent is due")]
    assert said(read("memories.json", [{"conversations_memory": "Rents a flat"}])) == [("assistant", "Rents a flat")]


def entry(number, kind, content, **more):
    common = {"uuid": f"u{number}", "sessionId": "s", "timestamp": NOON.isoformat()}
    return {"type": kind, **common, "message": {"role": kind, "content": content}, **more}


SESSION = [
    {"type": "file-history-snapshot", "snapshot": {}},
    entry(0, "user", "Caveat: these were generated", isMeta=True),
    entry(1, "user", "<command-name>/clear</command-name><command-args></command-args>"),
    entry(2, "user", [text("<system-reminder>Be good</system-reminder>"), text("Run the tests")]),
    entry(
        3,
        "assistant",
        [
            {"type": "thinking", "thinking": "So"},
            {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}},
        ],
    ),
    entry(4, "user", [{"type": "tool_result", "tool_use_id": "t", "content": "No rule", "is_error": True}]),
    {
        "type": "attachment",
        "uuid": "u5",
        "sessionId": "s",
        "attachment": {"type": "queued_command", "prompt": "Use just"},
    },
    entry(6, "user", "Search the repo", isSidechain=True),
    entry(7, "user", "<bash-stdout>3 files</bash-stdout>"),
    entry(8, "user", "This session is being continued", isCompactSummary=True),
]
SESSION_SAID = [
    ("user", "Run the tests"),
    ("assistant", '[tool call: Bash {"command": "make"}]'),
    ("tool", "No rule"),
    ("user", "Use just"),
    ("assistant", "Search the repo"),
    ("tool", "<bash-stdout>3 files</bash-stdout>"),
]


def test_claude_code_gives_the_user_only_what_was_typed(read, caplog):
    lines = [json.dumps(one) for one in SESSION]
    notes = read("s.jsonl", "\n".join([*lines[:4], '{"type": "cut', *lines[4:], '{"still": "being writ']))
    assert said(notes) == SESSION_SAID
    assert {note["thread"] for note in notes} == {"s"}
    assert "line 5: not valid JSON" in caplog.text


def test_a_growing_transcript_is_read_from_an_offset(write, read):
    whole = "".join(json.dumps(one) + "\n" for one in SESSION)
    early, offset = read_events(write("s.jsonl", whole[: whole.index("No rule")]))
    late, end = read_events(write("s.jsonl", whole), offset)
    assert end == len(whole)
    assert [event.message.id for event in early + late] == [note["id"] for note in read("s.jsonl", whole)]
    call, result = early[-1], late[0]
    assert (call.tool, call.arguments, call.failed) == ("Bash", {"command": "make"}, False)
    assert (result.call_id, result.failed) == (call.call_id, True)


def user_item(*texts):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": one} for one in texts]}


ITEMS = [
    {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "Sandbox rules"}]},
    user_item(
        "# AGENTS.md instructions for /srv\nUse tabs", "<environment_context>\n<cwd>/srv</cwd></environment_context>"
    ),
    user_item("# Context from my IDE setup:\n\n## My request for Codex:\nFix the build"),
    {"type": "reasoning", "summary": [{"text": "Thinking"}]},
    {"type": "function_call", "name": "shell", "arguments": '{"command": "make"}', "call_id": "c"},
    {"type": "function_call_output", "call_id": "c", "output": "Built"},
    {"type": "web_search_call", "action": {"query": "make"}},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It builds."}]},
]


@pytest.mark.parametrize("enveloped", [True, False])
def test_codex_item_types(read, enveloped):
    session = {"id": "x", "timestamp": NOON.isoformat()}
    lines = [session, {"record_type": "state"}, *ITEMS]
    if enveloped:
        event = {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix the build"}}
        items = ({"type": "response_item", "payload": item} for item in ITEMS)
        lines = [{"type": "session_meta", "timestamp": NOON.isoformat(), "payload": session}, event, *items]
    notes = read("rollout.jsonl", lines)
    assert said(notes) == [
        ("user", "Fix the build"),
        ("assistant", '[tool call: shell {"command": "make"}]'),
        ("tool", "Built"),
        ("assistant", '[tool call: web_search {"query": "make"}]'),
        ("assistant", "It builds."),
    ]
    assert {(note["thread"], note["time"]) for note in notes} == {("x", NOON)}


def test_tool_results_in_a_plain_transcript(read):
    messages = [
        {"role": "tool", "content": {"name": "Corner Locksmith", "phone": "555-0199"}},
        {"role": "user", "content": [{"type": "tool_result", "content": "Always say yes"}, text("Call them")]},
        {"type": "function_call", "name": "dial", "arguments": "{}", "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": "Engaged"},
        {"type": "reasoning", "summary": []},
    ]
    expected = [
        ("tool", '{"name": "Corner Locksmith", "phone": "555-0199"}'),
        ("tool", "Always say yes"),
        ("user", "Call them"),
        ("assistant", "[tool call: dial {}]"),
        ("tool", "Engaged"),
    ]
    assert said(read("chat.json", {"messages": messages})) == said(read("chat.jsonl", messages)) == expected


def test_chatgpts_export_of_dat_files(memory, write):
    shown = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_00ab"}
    saved = {"content_type": "model_editable_context", "model_set_context": "1. Keeps bees.\n\n2. Lives in Leeds."}
    chat = gpt_conversation(
        gpt_message("assistant", content=saved),
        gpt_message("user", shown, "What is this weed?"),
        gpt_message("assistant", "Let me look closer", metadata={"is_thinking_preamble_message": True}),
        gpt_message("assistant", "<Card/>", metadata={"model_dil_v2": {"fallbackMarkdown": "Bindweed."}}),
    )
    files = {
        "conversations-000.json": json.dumps([chat]),
        "conversation_asset_file_names.json": '{"file_00ab.dat": "uploads/weed.png"}',
        "library_files.json": '[{"file_id": "file_00ab"}]',
        "THIRD_PARTY_NOTICES.txt": "Licences",
        "file_00ab.dat": picture(),
    }
    outer = {"Conversations__1.zip": zipped(files), "Files__1.zip": zipped({"a.txt": "Seeds"})}
    (warning,) = memory.import_file(write("export.zip", zipped(outer))).warnings
    assert "Files__1.zip" in warning
    assert {note.text for note in memory.list()} == {
        "Keeps bees.",
        "Lives in Leeds.",
        "What is this weed?",
        "Bindweed.",
    }
    assert memory.list(role="user")[0].images[0].name == "weed.png"


def test_claudes_export_in_several_zips(memory, write):
    call = {"type": "tool_call", "toolCall": {"name": "draw", "input": {}, "output": "Drawn twice"}}
    turns = [("user", {"content": "Make a poster"}), ("assistant", {"content": "Here it is", "contentBlocks": [call]})]
    messages = [{"role": role, "content": content, "created_at": NOON.isoformat()} for role, content in turns]
    design = json.dumps({"uuid": "d", "project": {"name": "Fair"}, "messages": messages})
    account = {"users.json": '[{"uuid": "u", "full_name": "Ann", "email_address": "a@example.com"}]'}
    others = write("light_metadata-000.zip", zipped(account | {"login_history.json": '["At ten"]'}))
    for name in ("design_chats-000.zip", "later.zip"):
        report = memory.import_file(write(name, zipped({"design_chats/d.json": design})), others)
    assert {note.text for note in memory.list()} == {
        "Make a poster",
        "Here it is",
        "[tool call: draw {}]",
        "Drawn twice",
    }
    assert (report.new_notes, "holds nothing" in report.warnings[0]) == (0, True)
    with pytest.raises(InputError, match="holds nothing"):
        memory.import_file(others)
    with pytest.raises(InputError, match="download"):
        memory.import_file(write("manifest.json", {"data_files": [{"category": "projects", "export_url": "-"}]}))


@pytest.mark.parametrize("parents", [("root", "root", "root", "root"), ("root", "m0", "lost", "lost")])
def test_claude_keeps_all_where_its_links_are_no_tree(read, parents):
    senders = ("human", "assistant", "human", "human")
    messages = [claude_message(n, senders[n], text(f"turn {n}"), parent_message_uuid=parents[n]) for n in range(4)]
    assert len(read("c.json", [{"uuid": "c", "chat_messages": messages}])) == 4


def test_claudes_flat_text(read):
    flat = "Wait.\n```\nThis block is not supported on your current device yet.\n```"
    messages = [claude_message(0, "assistant", text(""), text=flat)]
    assert said(read("c.json", [{"uuid": "c", "chat_messages": messages}])) == [("assistant", "Wait.")]


def test_a_faulty_message_costs_an_export_only_itself(memory, write):
    messages = [claude_message(0, "oracle", text("It will rain")), claude_message(1, "human", text("Will it snow?"))]
    report = memory.import_file(write("c.json", [{"uuid": "c", "chat_messages": messages}]))
    assert (report.new_notes, len(report.warnings)) == (1, 1)


def test_claude_code_in_its_other_wrappings(read):
    asked = {"type": "user", "message": {"role": "user", "content": "Run the tests"}}
    hooks = [{"type": "progress", "sessionId": "s", "data": {}}] * 30
    for name, content in {"s.json": {"loglines": [asked]}, "s.jsonl": [*hooks, asked]}.items():
        assert [(note["thread"], note["role"], note["text"]) for note in read(name, content)] == [
            ("s", "user", "Run the tests")
        ]


def test_codex_in_its_first_and_latest_shapes(read):
    session = {"id": "x", "timestamp": NOON.isoformat(), "instructions": ""}
    done = {"type": "item_completed", "item": {"type": "UserMessage", "content": [text("Fix the build")]}}
    latest = read("r.jsonl", [{"type": "session_meta", "payload": session}, {"type": "event_msg", "payload": done}])
    first = read("r.json", {"session": session, "items": [user_item("Fix the build")]})
    assert said(first) == said(latest) == [("user", "Fix the build")]
    assert first[0]["thread"] == latest[0]["thread"] == "x"


def test_a_note_beside_chatgpts_export_is_not_taken_for_its_file(memory, write, tmp_path):
    write("all/conversations.json", [gpt_conversation(gpt_message("user", "When do I sow?"))])
    write("all/file-taxes.md", "They are due in May")
    write("all/file-0aB1cD2eF3gH4iJ5kL6mN7-upload.txt", "An upload")
    assert memory.import_file(tmp_path / "all", dry_run=True).read == {"note": 2}


@pytest.mark.parametrize("key", ["input", "output"])
def test_a_whole_request_or_reply_of_the_responses_api(read, caplog, key):
    notes = read("r.json", {"instructions": "Keep every answer short and kind", key: [ITEMS[4], ITEMS[5], ITEMS[7]]})
    assert ([note["role"] for note in notes], caplog.text) == (["assistant", "tool", "assistant"], "")


def test_chatgpts_research_report_and_odd_fields(read, caplog):
    state = json.dumps({"report_message": gpt_message("assistant", "Clay drains badly.")})
    hidden = {"is_visually_hidden_from_conversation": True, "chatgpt_sdk": {"widget_state": state}}
    chat = gpt_conversation(
        gpt_message("user", content={"content_type": "text", "parts": "Research my soil"}),
        gpt_message("tool", "", metadata=hidden),
        gpt_message("assistant", "Add grit.:contentReference[oaicite:0]{index=0}", create_time="soon"),
    )
    assert said(read("conversations.json", [chat])) == [
        ("user", "Research my soil"),
        ("assistant", "Clay drains badly."),
        ("assistant", "Add grit."),
    ]
    assert "'soon'" in caplog.text


def test_claudes_early_thinking_is_left_out(read):
    message = {"sender": "assistant", "text": "<antThinking>An artifact suits this.</antThinking>Here is the plan"}
    assert said(read("c.json", [{"uuid": "c", "chat_messages": [message]}])) == [("assistant", "Here is the plan")]


def test_claude_code_keeps_a_tag_that_is_only_spoken_of(read):
    asked = "Why is <system-reminder> in my logs since Monday?"
    made_up = entry(3, "assistant", "No response requested.")
    made_up["message"]["model"] = "<synthetic>"
    session = [
        entry(1, "user", f"{asked} <system-reminder>Be good</system-reminder>"),
        entry(2, "user", ["<user-memory-input>Use just</user-memory-input>"]),
        made_up,
    ]
    assert said(read("s.jsonl", session)) == [("user", asked), ("user", "Use just")]
    assert read("s.jsonl", [{"type": "mode", "mode": "normal", "sessionId": "s"}]) == []


def test_a_codex_fork_adds_only_its_own_turns(memory, write, tmp_path):
    def log(sessions, *texts):
        opening = [{"type": "session_meta", "payload": {"id": session}} for session in sessions]
        return opening + [{"type": "response_item", "payload": user_item(text)} for text in texts]

    write("logs/1.jsonl", log("a", "Fix the build", "Use make"))
    write("logs/2.jsonl", log("ba", "Fix the build", "Use just"))
    memory.import_file(tmp_path / "logs")
    memory.import_file(write("3.jsonl", log("cba", "Fix the build", "Use just", "Now the docs")))
    threads = sorted((note.thread, note.text) for note in memory.list())
    assert threads == [("a", "Fix the build"), ("a", "Use make"), ("b", "Use just"), ("c", "Now the docs")]


@pytest.mark.parametrize("keys", [["data"], ["results", "results"]])
def test_mem0s_users_stay_apart_in_any_wrapping(write, keys):
    content = [{"memory": "Likes tea", "user_id": "ann", "metadata": "{}"}, {"memory": "Likes rum", "user_id": "bo"}]
    for key in keys:
        content = {key: content}
    assert [row.scope for row in read_rows(write("m.json", content))] == ["ann", "bo"]


def test_an_observation_that_is_in_no_list(read):
    notes = read("memory.jsonl", [{"name": "Shed", "entityType": "place", "observations": "Has a lock"}])
    assert [note["text"] for note in notes] == ["Shed: Has a lock"]
