"""Markdown, text and other documents: one note per file, linked by [[wikilinks]]."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casenote.files.fields import note_fields
from casenote.files.source import Source, located
from casenote.limits import MAX_TEXT_CHARS
from casenote.records.rows import Row

_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")
# UTF-32 takes four bytes a character, and front matter may come on top.
_MAX_PAGE_BYTES = 5 * MAX_TEXT_CHARS


@dataclass(frozen=True, slots=True)
class Page(Row):
    """Its time and links are settled once all the pages of the input are known."""

    path: Path | None = None


def read_markdown(source: Source) -> list[Row]:
    return _page(source.text(_MAX_PAGE_BYTES), source, markdown=True)


def read_text(source: Source) -> list[Row]:
    return _page(source.text(_MAX_PAGE_BYTES), source, markdown=False)


def read_other(source: Source) -> list[Row]:
    from casenote.files.documents import read_document

    return _page(read_document(source), source, markdown=False)


def _page(text: str, source: Source, *, markdown: bool) -> list[Row]:
    if not text.strip():
        return []
    properties: dict[str, Any] = {}
    if markdown and text.lstrip().startswith(("---", "+++")):
        from casenote.files.readers.front_matter import split_front_matter

        properties, text = split_front_matter(text, source)
    origin = source.line(1)
    if not text.strip():  # A page of properties alone is still something to link to.
        text = str(properties.get("title") or (source.path.stem if source.path else ""))
    with located(origin):
        fields = note_fields(text.strip(), properties)
    if source.path:
        fields = {"id": _page_id(source.path), "source": _file_name(source.path)} | fields
    return [Page("note", fields, origin, path=source.path)]


def link_pages(pages: list[Page]) -> None:
    """Give each page the links that its text and properties spell out."""
    by_name: dict[str, list[Page]] = defaultdict(list)
    for page in pages:
        for name in _names(page):
            by_name[name].append(page)
    for page in pages:
        fields = page.fields
        links = {link["target"]: link for link in fields.get("links", [])}
        searched = _CODE.sub(" ", fields["text"]) + "\n" + "\n".join(_texts(fields.get("metadata", {})))
        for written in _WIKILINK.findall(searched):
            name = re.split(r"\\?\||[#^]", written)[0].strip()
            target = _target(name, page, by_name) if name else None
            if target and target != fields.get("id"):
                links.setdefault(target, {"target": target, "kind": "mentions", "reason": f"links to [[{name}]]"})
        if links:
            fields["links"] = list(links.values())


def _file_name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


def _page_id(path: Path) -> str:
    return f"{_file_name(Path(path.stem))}-{Source(path).position}"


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
