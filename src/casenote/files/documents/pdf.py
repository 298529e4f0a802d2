"""The text layer of a PDF."""

import logging
from io import BytesIO

from casenote.errors import InputError
from casenote.files.documents.caps import join_capped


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
