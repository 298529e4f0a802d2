"""Documents as plain text: PDF, Word, PowerPoint, Excel, CSV, JSON, XML, HTML, text and ZIP."""

import logging
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from casenote.errors import CasenoteError, InputError, missing_extra
from casenote.files.archive import Allowance, TooLargeError, join_capped, members
from casenote.files.office import slides_text, word_text, workbook_text
from casenote.files.source import Source, decode_text

MAX_FILE_BYTES = 50_000_000
MAX_ARCHIVE_DEPTH = 3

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
# A whole escape at a time, so that an escaped backslash is never taken for the start of another.
JSON_ESCAPES = re.compile(r"(?P<unicode>(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+)|\\.")


def read_document(source: Source) -> str:
    """The text of a file. Raises InputError if it is missing, too large, corrupt, encrypted or empty."""
    if source.path and not source.path.is_file():
        problem = "is not a regular file" if source.path.exists() else "does not exist"
        raise InputError(f"cannot read {source.name}: it {problem}")
    return document_text(source.data(MAX_FILE_BYTES), source.name)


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
    return decode_text(data, name, charset)  # XML stays source text, so no entity is ever expanded.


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


def pdf_text(data: bytes, name: str) -> str:
    import pypdf

    # Without a handler, each flaw that pypdf repairs would be printed to stderr.
    if not (logger := logging.getLogger("pypdf")).handlers:
        logger.addHandler(logging.NullHandler())
    reader = pypdf.PdfReader(BytesIO(data))
    # Many PDFs are encrypted only to restrict printing, and open with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError(f"{name} is encrypted; save a copy without the password")
    text = join_capped((page.extract_text().strip() for page in reader.pages), name)
    if not text:
        raise InputError(f"{name} holds no text; if it is a scan, run OCR on it first")
    return text


def html_text(data: bytes, name: str, charset: str | None = None) -> str:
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
    text = trafilatura.extract(tree, favor_recall=True, include_comments=False) or trafilatura.html2txt(page)
    return text if text.startswith(title) else f"{title}\n\n{text}"


def json_text(data: bytes, name: str) -> str:
    """The source itself, since parsing would round long numbers and drop repeated keys."""
    return JSON_ESCAPES.sub(_unescape, decode_text(data, name))


def _unescape(match: re.Match[str]) -> str:
    if not match["unicode"]:
        return match[0]
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
