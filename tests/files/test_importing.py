"""What an import stores and reports."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.exports import picture, zipped
from support.serving import served

from casenote import Client, InputError, Memory
from casenote.files import archive
from casenote.files.documents import document_text
from casenote.files.json_values import read_values
from casenote.files.reading import read_rows

GRAPH = [
    {"type": "entity", "name": "Juniper", "entityType": "cat", "observations": ["Hates the vet", "Eats at six"]},
    {"type": "entity", "name": "Nadia", "entityType": "person", "observations": ["Works nights"]},
    {"type": "relation", "from": "Nadia", "to": "Juniper", "relationType": "feeds"},
]
MEMORIES = [
    {"id": "a", "memory": "Is vegan", "user_id": "ann", "categories": ["food"], "created_at": "2026-04-07T12:00:00Z"},
    {"id": "b", "memory": "Rides a tandem", "user_id": "bo", "metadata": {"topic": "sport"}, "score": 0.4},
]


def test_the_mcp_servers_graph(memory, write):
    assert memory.import_file(write("memory.json", "\n".join(map(json.dumps, GRAPH)))).new_notes == 3
    assert {hit.note.text for hit in memory.search("Juniper", 2)} == {"Juniper: Hates the vet", "Juniper: Eats at six"}
    [link] = [link for link in memory.list(thread="Nadia")[0].links if link.kind == "feeds"]
    assert memory.get(link.target).thread == "Juniper"
    assert memory.import_file(write("graph.json", {"entities": GRAPH[:2], "relations": GRAPH[2:]})).new_notes == 0


def test_mem0_has_a_scope_for_each_user_unless_one_is_named(db, write):
    path = write("all.json", {"results": MEMORIES})
    with Memory(db) as memory:
        assert memory.import_file(path).scopes == ("ann", "bo")
        assert [(note.text, note.tags) for note in memory.scoped("ann").list()] == [("Is vegan", ("food",))]
        assert memory.scoped("bo").get("b").metadata == {"topic": "sport", "user_id": "bo"}
    with Memory(db, scope="both") as memory:
        assert (memory.import_file(write("list.json", MEMORIES)).scopes, memory.count()) == (("both",), 2)


def test_a_fault_in_a_folder_costs_only_its_field_or_file(memory, write, tmp_path):
    write("vault/Template.md", "---\ncreated: {{date}}\ntags: [daily]\n---\nToday")
    write("vault/Broken.md", "---\na: b: c\n---\nStill worth having")
    write("vault/rows.csv", "colour\nred\n")
    write("vault/Kombucha log.md", "---\ntitle: Fermenting\n---\nDay three: fizzy")
    report = memory.import_file(tmp_path / "vault")
    assert report.new_notes == 3
    assert [sum(name in warning for warning in report.warnings) for name in ("Template", "Broken", "rows")] == [1, 1, 1]
    assert memory.list(tags=["daily"])[0].text == "Today"
    assert [memory.search(query, 1)[0].note.text for query in ("kombucha", "fermenting")] == ["Day three: fizzy"] * 2


def test_a_page_loses_what_its_file_has_lost(memory, write, tmp_path):
    for name in ("Oven", "Flour", "far/Mill"):
        write(f"v/{name}.md", name)
    page = write("v/Bread.md", "---\nid: b\ntags: [weekly]\nstatus: on\n---\nSee [[Oven]], [[Flour]] and [[Mill]]")
    memory.import_file(tmp_path / "v")
    memory.update("b", category="mine")
    write("v/Bread.md", "---\nid: b\n---\nSee [[Flour]] and [[Mill]]")
    memory.import_file(page)
    note = memory.get("b")
    assert (note.tags, note.metadata, note.category) == ((), {}, "mine")
    assert {memory.get(link.target).text for link in note.links if link.kind == "mentions"} == {"Flour", "far/Mill"}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (
            [{"summary": "Plants", "exchanges": [{"words": "My balcony faces north, so what will grow?"}]}],
            "'exchanges'",
        ),
        ({"notes": ["One"], "archive": [{"text": "All the rest of what was ever written"}]}, "'archive'"),
    ],
)
def test_unread_text_is_named(write, caplog, content, named):
    read_rows(write("unknown.json", content))
    assert "most of the text" in caplog.text and named in caplog.text


@pytest.mark.one_database
def test_a_dry_run_stores_nothing(cli, memory, write):
    chat = write("chat.txt", "".join(f"29/03/2026, 10:0{n} - Ann: Row {n} is sown\n" for n in range(5)))
    lines = cli("import", chat, "--dry-run", "--me", "Ann").stdout.splitlines()
    assert lines[:2] == ["Format: WhatsApp (1 file).", "Would import 5 notes into scope default. Nothing was stored."]
    assert len(lines) == 5 and "2026-03-29 10:00 UTC | user | Ann" in lines[2]
    assert memory.count() == 0


@pytest.mark.one_database
def test_a_client_imports_as_a_memory_does(memory, write):
    chat = "29/03/2026, 10:06 - Ann: Is the gate shut?\n29/03/2026, 10:07 - Bo: Yes\n29/03/2026, 10:08 - Ann: ok"
    paths = write("chat.txt", chat), write("gate.png", picture()), write("p.md", "---\ntags: [old]\n---\nA page")
    with served(memory) as url, Client(url) as client:
        assert client.import_file(*paths, dry_run=True).new_notes == memory.count() == 0
        assert client.import_file(*paths, me="Ann").new_notes == 4
        write("p.md", "A page")
        assert client.import_file(*paths).new_notes == memory.import_file(*paths).new_notes == 0
    assert [(note.role, note.text, note.tags, len(note.images)) for note in memory.list()[::-1]] == [
        ("user", "Is the gate shut?", (), 0),
        ("participant", "Yes", (), 0),
        (None, "gate.png", (), 1),
        (None, "A page", (), 0),
    ]


def test_scrubbing(memory, write):
    chat = write("c.json", [{"role": "user", "content": "Log in at https://ann:hunter2secret@example.com today"}])
    memory.import_file(chat, write("p.md", "My pin <private>4711</private> is safe"), scrub=True)
    assert memory.count() == 2
    assert not any(secret in note.text for note in memory.list() for secret in ("hunter2", "4711"))


def test_an_interrupted_import_goes_on(memory, write, monkeypatch):
    monkeypatch.setattr("casenote.files.importing._BULKY_ROWS", 2)
    chat = write("chat.txt", "".join(f"29/03/2026, 10:0{n} - Ann: Row {n} is sown\n" for n in range(5)))

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.import_file(chat, progress=interrupt)
    assert (memory.count(), memory.import_file(chat).new_notes, memory.count()) == (2, 3, 5)


@pytest.mark.one_database
@pytest.mark.parametrize("argument", [[{"text": "a"}], {"text": "a"}, 5, None, b"a.md", "a\0b"])
def test_what_is_no_path_is_refused(memory, argument):
    with pytest.raises(InputError, match="paths"):
        memory.import_file(argument)


def test_a_zip_past_its_limits_is_refused_unread(write, monkeypatch):
    bomb = bytearray(zipped({"conversations.json": "[]"}))
    size = bomb.rindex(b"PK\1\2") + 24
    bomb[size : size + 4] = b"\0\0\0\x70"
    with pytest.raises(InputError, match="expands to more than"):
        read_rows(write("bomb.zip", bytes(bomb)))
    monkeypatch.setattr(archive, "MAX_EXPORT_MEMBERS", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        read_rows(write("many.zip", zipped(dict.fromkeys("abc", ""))))


def test_any_other_zip_is_one_note(read, caplog):
    [note] = read("papers.zip", zipped({"a.txt": "One", "b.txt": "Two"}))
    assert note["text"] == "# a.txt\nOne\n\n# b.txt\nTwo"
    assert "unpack it" in caplog.text


def test_a_record_of_too_many_keys_is_refused(read):
    with pytest.raises(InputError, match="20,001 keys"):
        read("wide.json", dict.fromkeys(map(str, range(20_001)), 1))


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=50),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.fixed_dictionaries({"k": _JSON}), max_size=4), st.integers(1, 60), st.sampled_from([None, 1]))
def test_json_reads_the_same_in_blocks_of_any_size(values, size, indent):
    for text in (json.dumps(values, indent=indent), "\n".join(map(json.dumps, values))):
        in_blocks = list(read_values((text[at : at + size] for at in range(0, len(text), size)), "f"))
        assert in_blocks == list(read_values([text], "f"))
        assert [value for value, _ in in_blocks] == values


@pytest.mark.parametrize("mark", ["/F 8 Tf 4 Ts (3) Tj 0 Ts /F 12 Tf", "/F 8 Tf 64 4 Td [(3)] TJ /F 12 Tf 4 -4 Td"])
def test_a_pdfs_footnote_mark_joins_no_number(mark):
    pypdf = pytest.importorskip("pypdf")
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, content, saved = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(300, 200)
    page[NameObject("/Resources")] = named(
        Font=named(F=named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")))
    )
    content.set_data(f"BT /F 12 Tf 10 100 Td (Paid 48,200) Tj {mark} ( in 20) Tj (25) Tj ET".encode())
    page.replace_contents(content)
    writer.write(saved)
    assert document_text(saved.getvalue(), "a.pdf") == "Paid 48,200^3 in 2025"


def test_raised_numbers_and_titles_in_other_documents(read):
    document, saved = pytest.importorskip("docx").Document(), io.BytesIO()
    document.core_properties.title = "Accounts"
    document.add_paragraph("Paid 48,200").add_run("3").font.superscript = True
    document.save(saved)
    [note] = read("a.docx", saved.getvalue())
    assert (note["text"], note["metadata"]) == ("Paid 48,200^3", {"title": "Accounts"})
    assert document_text(b"<p>Paid 48,200<sup><a>3</a></sup></p>", "a.html") == "Paid 48,200^3"


def test_mem0s_other_shapes(write, caplog):
    node = {"results": [{"id": "a", "memory": "Is vegan", "hash": "h", "userId": "ann", "createdAt": "soon"}]}
    assert [(row.scope, row.fields["text"]) for row in read_rows(write("node.json", node))] == [("ann", "Is vegan")]
    assert "'soon'" in caplog.text
    memories = [{"id": "a", "content": "Is vegan", "category_ids": ["c"]}, {"content": "Smokes", "state": "deleted"}]
    backup = {"user": {"user_id": "ann"}, "categories": [{"id": "c", "name": "food"}], "export_meta": {}}
    (row,) = read_rows(write("b.zip", zipped({"memories.json": json.dumps(backup | {"memories": memories})})))
    assert (row.scope, row.fields["text"], row.fields["tags"]) == ("ann", "Is vegan", ["food"])


def test_a_block_may_end_inside_a_character(read, monkeypatch, caplog):
    monkeypatch.setattr("casenote.files.source._BLOCK_BYTES", 401)
    assert (read("a.md", "word " * 80 + "é")[0]["text"][-1], caplog.text) == ("é", "")


@pytest.mark.parametrize(("name", "advice"), [("rollout.jsonl.zst", "unpack"), ("IMG_1.HEIC", "PNG")])
def test_a_binary_file_is_refused_for_what_it_is(read, name, advice):
    with pytest.raises(InputError, match=advice):
        read(name, bytes(range(256)))
