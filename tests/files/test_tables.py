import csv
import io
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from casenote.errors import InputError
from casenote.files.reading import read_rows

PLAIN = "id,text,author,time,floor\n007,Café at 9,Zoë,2023-12-29,3\n8,42,Bob,2024-02-01,\n"
NOTES = [
    {
        "id": "007",
        "text": "Café at 9",
        "author": "Zoë",
        "time": datetime(2023, 12, 29, tzinfo=UTC),
        "metadata": {"floor": "3"},
    },
    {"id": "8", "text": "42", "author": "Bob", "time": datetime(2024, 2, 1, tzinfo=UTC)},
]
SPELLINGS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaced": PLAIN.replace(",", " | "),
    "sep line": "sep=:\n" + PLAIN.replace(",", ":"),
    "title": "Notes\nExported by Ann, in May\n\n" + PLAIN,
    "blank rows": PLAIN.replace("\n", "\n\n,,,,\n"),
    "aliases": PLAIN.replace("id,text,author,time", " ID ,Content,SPEAKER,Created At"),
    "day first": PLAIN.replace("2023-12-29", "29/12/2023").replace("2024-02-01", "01/02/2024"),
    "month first": PLAIN.replace("2023-12-29", "12/29/23").replace("2024-02-01", "2/1/24"),
    "fenced": f"```csv\n{PLAIN}```\n",
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
} | {name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le", "cp1252")}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_notes(read, spelling):
    assert read("notes.csv", SPELLINGS[spelling]) == NOTES


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("shift_jis", "明日は東京で会議があります"),
        ("gbk", "我们明天在北京开会，请准时到达"),
        ("big5", "我們明天在台北開會，請準時到達"),
        ("cp949", "회의"),
        ("cp1251", "Завтра встреча в Москве"),
        ("cp1250", "Jutro będzie spotkanie, Michał mówił o książkach"),
        ("cp1252", "It’s “größer” – 5 € for l’été"),
    ],
)
def test_legacy_encodings_are_detected_and_named(read, caplog, encoding, text):
    assert read("notes.csv", f"text\n{text}\n".encode(encoding)) == [{"text": text}]
    assert "--encoding" in caplog.text


def test_the_option_settles_the_encoding(read):
    assert read("notes.csv", "text\n£5\n".encode("cp1252"), encoding="cp1252") == [{"text": "£5"}]
    with pytest.raises(InputError, match=r"line 3.*not valid utf-8"):
        read("notes.csv", "text\ncafé\n".encode() + b"bad \xff\n", encoding="utf-8")


@pytest.mark.parametrize("text", ["é", "£5", "1 +AGE- 2", "~{<:Ky~}", "\x1b[31mred\x1b[0m", "# coding: latin-1 é"])
def test_utf8_is_never_taken_for_another_encoding(read, caplog, text):
    assert read("note.md", text)[0]["text"] == text
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,date\na,01/02/2024\n", r"line 2.*01/02/2024.*--date-order"),
        ("text,date\na,13/02/2024\nb,02/13/2024\n", r"line 2.*day first.*line 3.*month first"),
        ('text,date\n"a\nb",2024-01-01\nc,soon\n', r"notes.csv, line 4: time 'soon'"),
        ("text,date\na,45376.5\n", "line 2.*spreadsheet"),
        ("body,content\na,b\n", r"'body', 'content'.*--text-column"),
        ("colour;size\nred;4\n", r"line 1.*'colour', 'size'.*--text-column"),
        ("text,author\na,b,c\n", r"line 2.*3 cells"),
        ("text,author\n,Ann\n", r"line 2: text is empty"),
        ('text,author\n"a,Ann\nb,Bob\n', r"line 2.*quoted"),
        ("text,Text\na,b\n", r"line 1: two columns"),
        ("id,text\n1,a\n1,b\n", r"line 3.*line 2"),
        ("text\n" + "x" * 1_200_000, r"line 2.*limit"),
        (bytes(range(256)) * 9, "binary"),
        ("text,author\n", "nothing to import"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read("notes.csv", content)


def test_options_settle_ambiguities(read):
    notes = read("n.csv", "Body,Content,Date,Time\na,b,01/02/2024,9:30\n", text_column="body", date_order="mdy")
    assert notes == [{"text": "a", "time": datetime(2024, 1, 2, 9, 30, tzinfo=UTC), "metadata": {"Content": "b"}}]


@pytest.mark.parametrize("cell", ["a, b", "a;b", "#a #b", '["a", "b"]', "['a', 'b']"])
def test_lists_in_a_cell(read, cell):
    assert read("n.tsv", f"text\ttags\nx\t{cell}\n")[0]["tags"] == ["a", "b"]


def test_a_table_saved_as_txt_is_a_table(read):
    assert read("notes.txt", PLAIN.replace(",", "\t").encode("utf-16")) == NOTES


def test_a_workbook_reads_like_its_csv(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Team notes"])
    book.active.append(["id", "text", "author", "time", "floor"])
    book.active.append(["007", "Café at 9", "Zoë", datetime(2023, 12, 29), 3])
    book.active.append([8, 42, "Bob", datetime(2024, 2, 1)])
    book.save(tmp_path / "notes.xlsx")
    assert [row.fields for row in read_rows(tmp_path / "notes.xlsx")] == NOTES


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab é語,;|\t"\n').map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(read, texts, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("text", "author"), *((text, "Ann") for text in texts)])
    assert read("notes.csv", out.getvalue()) == [{"text": text, "author": "Ann"} for text in texts]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr("casenote.files.readers.records._MAX_HELD_BYTES", 0)
    monkeypatch.setattr("casenote.files.source._BLOCK_BYTES", 50_000)


@pytest.mark.parametrize(("name", "row"), [("a.csv", '{},"{}"'), ("a.jsonl", '{{"id": {}, "text": "{}"}}')])
def test_a_large_file_is_not_held_whole(memory, write, large, name, row):
    path = write(name, "id,text\n" * (name == "a.csv") + "\n".join(row.format(n, "Seed é " * 700) for n in range(600)))
    memory.import_file(write("warm.csv", "text\nThe first reading loads chardet's tables é"), dry_run=True)
    tracemalloc.start()
    try:
        assert memory.import_file(path, dry_run=True).read == {"note": 600}
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_large_file_is_still_checked_whole_and_stored_once(memory, write, large):
    table = 'id,text,date,links\na,Sow peas,01/02/2024,"[{""target"": ""b""}]"\n,Dig,03/02/2024,\nb,Water,29/12/2023,\n'
    for last, fault in {"b,Weed,,": "belongs to a different note", "c,Weed,12/29/2023,": "month first"}.items():
        with pytest.raises(InputError, match=fault):
            memory.import_file(write("a.csv", table + last))
    assert memory.count() == 0
    assert [memory.import_file(write("a.csv", table)).new_notes for _ in range(2)] == [3, 0]
    assert memory.get("a").time == datetime(2024, 2, 1, tzinfo=UTC)
    assert ("b", "mentions") in [(link.target, link.kind) for link in memory.get("a").links]


def test_a_name_may_start_with_a_tilde(memory, write):
    write("~draft.csv", PLAIN)
    assert memory.import_file("~draft.csv").new_notes == 2
    assert memory.export("~draft.jsonl") > 2
