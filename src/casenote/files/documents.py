"""Documents as plain text: PDF, Word, PowerPoint, Excel, CSV, JSON, XML, HTML, text and ZIP."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from casenote.errors import CasenoteError, InputError, missing_extra
from casenote.files.archive import MAX_ARCHIVE_DEPTH, Allowance, TooLargeError, join_capped, members, verify
from casenote.files.office import SUPERSCRIPT, office_title, slides_text, word_text, workbook_text
from casenote.files.pdf import pdf_text, pdf_title
from casenote.files.source import Source, decode_text
from casenote.limits import MAX_NAME_CHARS
from casenote.llm.text import storable

MAX_FILE_BYTES = 50_000_000

ZIPPED = (".zip", ".docx", ".pptx", ".xlsx", ".xlsm")
HTML = (".html", ".htm", ".xhtml")
JSON = (".json", ".jsonl")
OFFICE_READERS = {
    "word/document*.xml": word_text,
    "ppt/presentation.xml": slides_text,
    "xl/workbook.xml": workbook_text,
}
OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.I)
# A whole escape at a time, so that an escaped backslash is never taken for the start of another.
JSON_ESCAPES = re.compile(r"(?P<unicode>(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+)|\\.")


@dataclass
class _Reading:
    """What one file, with all that is in it, may still unpack, and the characters of it that were left out."""

    unread: Counter[str] = field(default_factory=Counter)
    allowance: Allowance = field(default_factory=Allowance)


def read_document(source: Source) -> str:
    """The text of a file. Raises InputError if it is missing, too large, corrupt, encrypted or empty."""
    if type(source) is Source and source.path and not source.path.is_file():
        problem = "is not a regular file" if source.path.exists() else "does not exist"
        raise InputError(f"cannot read {source.name}: it {problem}")
    return _checked_text(source.data(MAX_FILE_BYTES), source.name, _Reading(source.unread), 1)


def document_text(data: bytes, name: str, charset: str | None = None) -> str:
    """The text of a document in memory. The content tells its kind where it can, else `name` does."""
    return _checked_text(data, name, _Reading(), 1, charset)


def document_title(source: Source) -> str | None:
    """That in the properties of a PDF or an Office file which `read_document` has read."""
    with suppress(Exception):  # Damaged properties do not spoil the text.
        read = {b"%P": pdf_title, b"PK": office_title}.get(source.first_bytes[:2])
        if read and isinstance(title := read(source.data(MAX_FILE_BYTES)), str):
            return storable(title)[:MAX_NAME_CHARS]
    return None


def _checked_text(data: bytes, name: str, reading: _Reading, depth: int, charset: str | None = None) -> str:
    if not data:
        raise InputError(f"{name} is empty")
    try:
        text = _text(data, name, reading, depth, charset)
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


def _text(data: bytes, name: str, reading: _Reading, depth: int, charset: str | None) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    if data.startswith(OLD_OFFICE_MAGIC):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(f"{name} is encrypted; save a copy without the password")
        raise InputError(f"{name} is in an old Office format; save it as .docx, .xlsx or .pptx")
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or suffix in ZIPPED:
        return _zipped_text(data, name, reading, depth)
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        return pdf_text(data, name, reading.unread)
    if suffix in HTML or HTML_START.match(data):
        return _html_text(data, name, charset, reading.unread)
    if suffix in JSON:
        return _json_text(data, name)
    return decode_text(data, name, charset)  # XML stays source text, so no entity is ever expanded.


def _zipped_text(data: bytes, name: str, reading: _Reading, depth: int) -> str:
    with ZipFile(BytesIO(data)) as archive:
        reading.allowance.admit(archive, name)
        verify(archive)
        names = set(archive.namelist())
        for part, read in OFFICE_READERS.items():
            if any(fnmatchcase(member, part) for member in names):
                return read(data, name)
        if depth > MAX_ARCHIVE_DEPTH:
            raise TooLargeError(f"{name} is nested more than {MAX_ARCHIVE_DEPTH} archives deep; unpack it first")
        skipped: list[str] = []
        text = join_capped(_member_texts(archive, reading, depth, skipped), name)
    if not text:
        raise InputError("; ".join([f"{name} holds no readable file", *skipped[:3]]))
    return "\n\n".join([text, *(f"[Not read: {reason}]" for reason in skipped)])


def _member_texts(archive: ZipFile, reading: _Reading, depth: int, skipped: list[str]) -> Iterator[str]:
    for name, content in members(archive):
        try:
            yield f"# {name}\n{_checked_text(content, name, reading, depth + 1)}"
        except TooLargeError:
            raise
        except InputError as error:
            skipped.append(str(error))


def _html_text(data: bytes, name: str, charset: str | None, unread: Counter[str]) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # About its downloader, which is not used.
        import trafilatura

    page = decode_text(data, name, charset)
    if not re.search("<html", page, re.I):
        page = f"<html><body>{page}</body></html>"
    tree = trafilatura.load_html(page)
    if tree is None:
        return ""
    title = " ".join((tree.findtext(".//title") or "").split())
    for raised in list(tree.iter("sup")):
        if (number := raised.text_content())[:1].isdigit():
            raised.tail = f"{SUPERSCRIPT}{number}{raised.tail or ''}"
            raised.drop_tree()
    whole = trafilatura.html2txt(page)
    text = trafilatura.extract(tree, favor_recall=True, include_comments=False) or whole
    unread["text outside the page's main article"] += max(len(whole) - len(text), 0)
    return text if text.startswith(title) else f"{title}\n\n{text}"


def _json_text(data: bytes, name: str) -> str:
    """The source itself, since parsing would round long numbers and drop repeated keys."""
    return JSON_ESCAPES.sub(_unescape, decode_text(data, name))


def _unescape(match: re.Match[str]) -> str:
    if not match["unicode"]:
        return match[0]
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
