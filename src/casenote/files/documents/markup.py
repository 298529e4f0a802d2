"""HTML as its readable text, and JSON with its escapes undone."""

import codecs
import re
import warnings

from casenote.files.decoding import decode_text

DECLARED_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
# A whole escape at a time, so that an escaped backslash is never taken for the start of another.
JSON_ESCAPES = re.compile(r"(?P<unicode>(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+)|\\.")


def markup_text(data: bytes, name: str, charset: str | None = None) -> str:
    """Decode by the declared charset, unless the bytes show that the file was saved again as Unicode."""
    if charset is None and (declared := DECLARED_CHARSET.search(data[:2048])):
        charset = declared[1].decode()
    if charset and not _is_unicode(data):
        try:
            # Pages that declare Latin-1 mean its Windows superset, as browsers assume.
            return data.decode("cp1252" if codecs.lookup(charset).name == "iso8859-1" else charset)
        except (LookupError, UnicodeError):
            pass
    return decode_text(data, name)


def _is_unicode(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return True


def html_text(data: bytes, name: str, charset: str | None = None) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # About its downloader, which is not used.
        import trafilatura

    page = markup_text(data, name, charset)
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
