import io
import json
import sys
import zipfile
from datetime import datetime

import docx
import openpyxl
import pptx
import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from casenote.errors import CasenoteError, InputError
from casenote.files.archive import MAX_MEMBERS
from casenote.files.documents import MAX_FILE_BYTES, document_text, read_document
from casenote.files.source import Source


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(text="Lisbon is sunny", password=None):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    content = DecodedStreamObject()
    content.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner")
    return saved(writer.write)


def word():
    document = docx.Document()
    document.add_paragraph("Before")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["city", "Lisbon"], strict=True):
        cell.text = text
    paragraph = document.add_paragraph("After ")
    insertion = docx.oxml.OxmlElement("w:ins")
    insertion.append(paragraph.add_run("a tracked change").element)
    paragraph._p.append(insertion)
    return saved(document.save)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Cell"
    slide.notes_slide.notes_text_frame.text = "Speak up"
    return saved(deck.save)


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["007", None, 0.1 + 0.2, datetime(2026, 5, 3), "=1+1", 0.25])
    book.active["F1"].number_format = "0%"
    book.create_sheet("Empty")
    book.create_sheet("More").append([0, False])
    return saved(book.save)


def zipped(files):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return saved(save)


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"a.txt": "deep"})


def with_directory_bytes(data, offset, replacement):
    start = data.index(b"PK\x01\x02") + offset
    return data[:start] + replacement + data[start + len(replacement) :]


READABLE = {
    "a.pdf": (pdf(), "Lisbon is sunny"),
    "print-restricted.PDF": (pdf(password=""), "Lisbon is sunny"),
    "pdf-without-suffix": (pdf(), "Lisbon is sunny"),
    "a.docx": (word(), "Before\n\ncity | Lisbon\n\nAfter a tracked change"),
    "a.pptx": (slides(), "## Slide 1\nPlan\nGrouped\nCell\nNotes: Speak up"),
    "a.xlsx": (
        workbook(),
        "## Sheet Sheet\n007 |  | 0.3 | 2026-05-03 | =1+1 | 25%\n\n## Sheet More\n0 | False",
    ),
    "a.csv": ("name;city\r\nZoë;Köln\r\n".encode("utf-16"), "name;city\nZoë;Köln"),
    "a.json": (json.dumps({"é😀": "\\u00e9"}).encode(), '{"é😀": "\\\\u00e9"}'),
    "a.xml": ('<?xml encoding="koi8-r"?><a>да</a>'.encode("koi8-r"), '<?xml encoding="koi8-r"?><a>да</a>'),
    "a.html": (
        b"<html><title>T</title><script>x()</script><body><p>Caf&eacute;</p></body></html>",
        "T\n\nCafé",
    ),
    "fragment.html": (b"<p>Just this</p>", "Just this"),
    "a.zip": (zipped({"../a.pdf": pdf(), "__MACOSX/._a": "x"}), "# ../a.pdf\nLisbon is sunny"),
    "nested.zip": (nested(3), "# inner.zip\n# inner.zip\n# a.txt\ndeep"),
}
REFUSED = {
    "empty.txt": (b"", "is empty"),
    "blank.txt": (b" \n", "no text"),
    "scan.pdf": (pdf(""), "OCR"),
    "locked.pdf": (pdf(password="secret"), "encrypted"),
    "cut.pdf": (pdf()[:100], "corrupt"),
    "cut.docx": (word()[:900], "corrupt"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(99), "old Office"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "locked.zip": (with_directory_bytes(nested(1), 8, b"\1"), "encrypted"),
    "false-size.zip": (with_directory_bytes(zipped({"a": "x" * 9999}), 24, b"\1\0\0\0"), "corrupt"),
    "bomb.zip": (with_directory_bytes(nested(1), 24, b"\0\0\0\x70"), "expands"),
    "many.zip": (zipped({str(n): "" for n in range(MAX_MEMBERS + 1)}), "5,000 files"),
    "deep.zip": (nested(4), "archives deep"),
    "nothing.zip": (zipped({}), "no readable file"),
    "image.png": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "image.png"),
}


@pytest.mark.parametrize("name", READABLE)
def test_each_kind_is_read(tmp_path, name):
    content, expected = READABLE[name]
    (tmp_path / name).write_bytes(content)
    assert read_document(Source(tmp_path / name)) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_document(Source(tmp_path / name))


def test_missing_files_folders_and_large_files_are_refused(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, cause in [("gone", "does not exist"), ("", "not a regular file"), ("big.txt", "limit")]:
        with pytest.raises(InputError, match=cause):
            read_document(Source(tmp_path / name))


def test_an_archive_names_the_members_it_could_not_read():
    text = document_text(zipped({"good.txt": "fine", "bad.pdf": "junk"}), "a.zip")
    assert text.startswith("# good.txt\nfine\n\n[Not read: bad.pdf is corrupt")


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(CasenoteError, match="'documents' extra"):
        document_text(READABLE["a.pdf"][0], "a.pdf")


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(READABLE)), st.floats(0, 1), st.binary(max_size=8))
def test_damage_gives_text_or_an_input_error(name, place, junk):
    content = READABLE[name][0]
    at = int(place * len(content))
    try:
        text = document_text(content[:at] + junk + content[at + 4 :], name)
    except InputError as error:
        assert name in str(error)
    else:
        assert text.strip() and b"\0" not in text.encode()
