"""Tell what kind of document some bytes are, and hand them to its reader."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from casenote.errors import CasenoteError, InputError, missing_extra
from casenote.files.decoding import decode_text
from casenote.files.documents.archive import Allowance, members
from casenote.files.documents.caps import MAX_ARCHIVE_DEPTH, MAX_FILE_BYTES, TooLargeError, join_capped
from casenote.files.documents.markup import html_text, json_text, markup_text
from casenote.files.documents.office import slides_text, word_text, workbook_text
from casenote.files.documents.pdf import pdf_text

ZIPPED = (".zip", ".docx", ".pptx", ".xlsx", ".xlsm")
HTML = (".html", ".htm", ".xhtml")
JSON = (".json", ".jsonl")
OFFICE_READERS = {
    "word/document.xml": word_text,
    "ppt/presentation.xml": slides_text,
    "xl/workbook.xml": workbook_text,
}
OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.I)


def read_document(path: Path) -> str:
    """The text of a file. Raises InputError if it is missing, too large, corrupt, encrypted or empty."""
    try:
        if not path.is_file():
            raise InputError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
    return document_text(data, path.name)


def document_text(data: bytes, name: str, charset: str | None = None) -> str:
    """The text of a document in memory. The content tells its kind where it can, else `name` does."""
    return _checked_text(data, name, Allowance(), 1, charset)


def _checked_text(data: bytes, name: str, allowance: Allowance, depth: int, charset: str | None = None) -> str:
    if not data:
        raise InputError(f"{name} is empty")
    try:
        text = _text(data, name, allowance, depth, charset)
    except CasenoteError:
        raise
    except ImportError as error:
        raise missing_extra(f"Reading {name}", "documents") from error
    except Exception as error:  # The parsers raise errors of every kind on damaged files.
        raise InputError(f"{name} is corrupt ({error!s:.120}); save or download it again") from error
    text = re.sub(r"\r\n?", "\n", join_capped([text], name)).replace("\0", "").strip("\n")
    if not text.strip():
        raise InputError(f"{name} holds no text")
    return text.encode(errors="replace").decode()  # A PDF's fonts can yield lone surrogates.


def _text(data: bytes, name: str, allowance: Allowance, depth: int, charset: str | None) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    if data.startswith(OLD_OFFICE_MAGIC):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(f"{name} is encrypted; save a copy without the password")
        raise InputError(f"{name} is in an old Office format; save it as .docx, .xlsx or .pptx")
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or suffix in ZIPPED:
        return _zipped_text(data, name, allowance, depth)
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        return pdf_text(data, name)
    if suffix in HTML or HTML_START.match(data):
        return html_text(data, name, charset)
    if suffix in JSON:
        return json_text(data, name)
    if suffix == ".xml" or charset:
        return markup_text(data, name, charset)  # XML stays source text, so no entity is ever expanded.
    return decode_text(data, name)


def _zipped_text(data: bytes, name: str, allowance: Allowance, depth: int) -> str:
    with ZipFile(BytesIO(data)) as archive:
        allowance.admit(archive, name)
        names = set(archive.namelist())
        for part, read in OFFICE_READERS.items():
            if part in names:
                return read(data, name)
        if depth > MAX_ARCHIVE_DEPTH:
            raise TooLargeError(f"{name} is nested more than {MAX_ARCHIVE_DEPTH} archives deep; unpack it first")
        skipped: list[str] = []
        text = join_capped(_member_texts(archive, allowance, depth, skipped), name)
    if not text:
        raise InputError("; ".join([f"{name} holds no readable file", *skipped[:3]]))
    return "\n\n".join([text, *(f"[Not read: {reason}]" for reason in skipped)])


def _member_texts(archive: ZipFile, allowance: Allowance, depth: int, skipped: list[str]) -> Iterator[str]:
    for name, content in members(archive):
        try:
            yield f"# {name}\n{_checked_text(content, name, allowance, depth + 1)}"
        except TooLargeError:
            raise
        except InputError as error:
            skipped.append(str(error))
