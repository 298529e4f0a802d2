"""Markdown, text and other documents: one note per file, linked by [[wikilinks]]."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import LISTED_LINK, note_fields, settle_times
from casenote.files.readers import whatsapp
from casenote.files.rows import Row
from casenote.files.source import Source, located
from casenote.limits import MAX_TEXT_CHARS
from casenote.records.notes import Link, NoteFields

_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")
_WIKILINK_REASON = "links to [["
# UTF-32 takes four bytes a character, and front matter may come on top.
_MAX_PAGE_BYTES = 5 * MAX_TEXT_CHARS


@dataclass(frozen=True, slots=True)
class Page(Row):
    """Its time and links are settled once all the pages of the input are known."""

    path: Path | None = None
    in_folder: bool = False


def read_markdown(source: Source) -> list[Row]:
    return _page(source.text(_MAX_PAGE_BYTES), source, markdown=True)


def read_text(source: Source) -> list[Row]:
    if whatsapp.is_named_as_export(source) and not source.options.format:
        source.findings.warn(f"{source.name} has no line in a known layout of WhatsApp's, so it is one note")
    return _page(source.text(_MAX_PAGE_BYTES), source, markdown=not (source.path or source.options.format))


def read_other(source: Source) -> list[Row]:
    from casenote.files.documents import document_title, read_document

    text, title = read_document(source), document_title(source)
    return _page(text, source, markdown=False, title=title)


def _page(text: str, source: Source, *, markdown: bool, title: str | None = None) -> list[Row]:
    if not text.strip():
        return []
    properties: dict[str, Any] = {"title": title} if title else {}
    if markdown and text.lstrip().startswith(("---", "+++")):
        from casenote.files.readers.front_matter import split_front_matter

        try:
            properties, text = split_front_matter(text, source)
        except InputError as error:
            _tolerate(error, source, "it was kept as text")
    origin = source.line(1)
    if not text.strip():  # A page of properties alone is still something to link to.
        text = str(properties.get("title") or (source.path.stem if source.path else ""))
    for name, value in list(properties.items()):
        try:
            with located(origin):
                note_fields("-", {name: value})
        except InputError as error:
            _tolerate(error, source, f"the page was kept without {name!r:.40}")
            del properties[name]
    with located(origin):
        fields = note_fields(text.strip(), properties)
    if fields.get("author", "").lower() == "user":  # That name implies the user's role, and so the right to instruct.
        fields["role"] = "participant"
    if source.path:
        fields = {"id": _page_id(source.path), "source": source.file_name} | fields
    return [Page("page", fields, origin, path=source.path, in_folder=source.in_folder)]


def _tolerate(error: InputError, source: Source, outcome: str) -> None:
    if not source.in_folder:
        raise error
    source.findings.warn(f"{error}; {outcome}")


def settled(pages: list[Page], root: Source) -> list[Page]:
    """A page has one date, so the pages of a folder settle the order together."""
    settle_times(pages, root.options.date_order, root.findings.warn if any(page.in_folder for page in pages) else None)
    taken: dict[str, Page] = {}
    for page in pages:
        if page.path and (first := taken.setdefault(page.fields["id"], page)).fields != page.fields:
            root.findings.warn(f"{page.origin}: its id is also that of {first.origin}; it was given another")
            page.fields["id"] = _page_id(page.path)
    _link(pages)
    return pages


def is_lost(link: Link, page: NoteFields) -> bool:
    """Whether a link that the page no longer resolves came from it, and is no longer written in it."""
    name = link.reason.removeprefix(_WIKILINK_REASON).removesuffix("]]")
    is_wikilink = link.reason.startswith(_WIKILINK_REASON)
    return link.reason == LISTED_LINK or (is_wikilink and name not in _wikilinks(page.text, page.metadata))


def _wikilinks(text: str, metadata: dict[str, Any]) -> list[str]:
    searched = _CODE.sub(" ", text) + "\n" + "\n".join(_texts(metadata))
    return [re.split(r"\\?\||[#^]", written)[0].strip() for written in _WIKILINK.findall(searched)]


def _link(pages: list[Page]) -> None:
    """Give each page the links that its text and properties spell out."""
    by_name: dict[str, list[Page]] = defaultdict(list)
    for page in pages:
        for name in _names(page):
            by_name[name].append(page)
    for page in pages:
        fields = page.fields
        links = {link["target"]: link for link in fields.get("links", [])}
        for name in _wikilinks(fields["text"], fields.get("metadata", {})):
            target = _target(name, page, by_name) if name else None
            if target and target != fields.get("id"):
                links.setdefault(
                    target, {"target": target, "kind": "mentions", "reason": f"{_WIKILINK_REASON}{name}]]"}
                )
        if links:
            fields["links"] = list(links.values())


def _page_id(path: Path) -> str:
    return f"{path.stem.encode(errors='replace').decode()}-{Source(path).position}"


def _key(name: str) -> str:
    # macOS decomposes accents in file names.
    return re.sub(r"\.(md|markdown|txt)$", "", unicodedata.normalize("NFC", name).casefold().strip())


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _names(page: Page) -> set[str]:
    """What a link may call the page: any tail of its path, its title, an alias or its id."""
    if page.path is None:
        return set()
    parts = page.path.absolute().parts
    metadata = {key.lower(): value for key, value in page.fields.get("metadata", {}).items()}
    names = ["/".join(parts[start:]) for start in range(1, len(parts))]
    names += _texts([metadata.get(key) for key in ("title", "alias", "aliases")])
    return {_key(name) for name in [*names, page.fields["id"]]}


def _target(name: str, page: Page, by_name: dict[str, list[Page]]) -> str | None:
    if page.path is None:
        return None
    key, folder = _key(re.sub(r"^(\.{0,2}/)+", "", name)), page.path.parent

    def distance(other: Page) -> tuple[bool, bool, int]:
        path = other.path or folder
        return _key(path.name) != key.rpartition("/")[2], path.parent != folder, len(path.parts)

    if candidates := by_name.get(key):
        return str(min(candidates, key=distance).fields["id"])
    # A neighbour that is not in this import may have been imported before.
    neighbour = folder / (name if name.endswith(".md") else f"{name}.md")
    return _page_id(neighbour) if os.path.isfile(neighbour) else None  # noqa: PTH113 - Path raises on long names
