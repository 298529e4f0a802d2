"""Documents as plain text: PDF, Word, PowerPoint, Excel, CSV, JSON, XML, HTML, text and ZIP."""

from casenote.files.documents.reader import document_text, read_document

__all__ = ["document_text", "read_document"]
