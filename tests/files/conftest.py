import json

import pytest

from casenote.files.reading import read_rows


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or JSON values (a line each, for .jsonl) and return the path."""

    def save(name, content):
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content if name.endswith(".jsonl") else [content]))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(write):
    """The fields of each row of a file with this name and content."""
    return lambda name, content, **options: [row.fields for row in read_rows(write(name, content), **options)]


@pytest.fixture(autouse=True)
def _no_ocr(_isolated, monkeypatch):
    """Loading its models takes a second, so only the tests of OCR do."""
    monkeypatch.setenv("CASENOTE_OCR", "0")
