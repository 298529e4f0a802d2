"""Set or remove one table of a TOML file, and leave every other line as it is."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any


def with_table(text: str, parent: str, name: str, values: Mapping[str, Any] | None) -> str:
    """`values` are texts or lists of them, and other keys of the table stay. None removes it, with its subtables.

    Raises `ValueError` for text that is not TOML, or that spells the table in some other way than [parent.name].
    """
    present = _table(tomllib.loads(text), parent, name)
    wanted = None if values is None else {**(present or {}), **values}
    if wanted == present:
        return text
    new = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in (values or {}).items())
    if present is None:
        edited = text + "\n" * bool(text) + f"[{parent}.{name}]\n{new}"
    else:
        edited, table = "", None
        for source, parsed in _statements(text):
            if is_header := source.lstrip().startswith("["):
                table = _table(parsed, parent, name)  # {} for the table itself, and more for one within it.
            if table is None or not parsed:
                edited += source
            elif values is None:
                edited = edited.removesuffix("\n") if is_header and edited.endswith("\n\n") else edited
            elif table or not parsed.keys() & values.keys():
                edited += source + new * (is_header and not table)
    with suppress(ValueError):
        if _table(tomllib.loads(edited), parent, name) == wanted:
            return edited
    raise ValueError(f"its servers are not written as tables like [{parent}.NAME]")


def _table(document: Mapping[str, Any], parent: str, name: str) -> dict[str, Any] | None:
    tables = document.get(parent)
    table = tables.get(name) if isinstance(tables, dict) else None
    return table if isinstance(table, dict) else None


def _statements(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each header, comment or key with its value, which may take several lines."""
    source = ""
    for line in text.splitlines(keepends=True):
        source += line
        with suppress(tomllib.TOMLDecodeError):
            parsed = tomllib.loads(source)
            yield source, parsed
            source = ""
