"""Mem0's memories, as `get_all` and `search` return them, or as OpenMemory exports them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casenote.files.fields import as_text, is_blank, note_fields, settle_times
from casenote.files.readers.chat import has_keys
from casenote.files.rows import Row
from casenote.files.source import Source, digest

_LISTS = ("results", "memories", "data")
_OWNERS = ("user_id", "userId", "agent_id", "run_id", "hash")
_RENAMED = {
    "categories": "tags",
    "expiration_date": "expires",
    "actor_id": "author",
    "run_id": "thread",
    "runId": "thread",
}
# These change with each search, or only repeat the time.
_DROPPED = ("score", "structured_attributes")


def recognises(source: Source) -> bool:
    values = (one for value in source.opening for one in _memories(value)[:1])
    return not source.options.text_column and (
        any(has_keys(one, "memory", owner) and not has_keys(one, "text") for one in values for owner in _OWNERS)
        or any(map(_is_backup, source.opening))
    )


def _memories(page: Any) -> list[Any]:
    """With a graph, the platform wraps its results twice."""
    while key := next((key for key in _LISTS if has_keys(page, key) and not has_keys(page, "memory")), None):
        page = page[key]
    return page if isinstance(page, list) else [page]


def _is_backup(value: object) -> bool:
    return has_keys(value, "user", "memories", "export_meta")


def _backed_up(backup: dict[str, Any], source: Source) -> Iterator[dict[str, Any]]:
    source.accompanied_by(("memories.jsonl.gz",))
    categories = {category["id"]: category["name"] for category in backup.get("categories") or ()}
    for memory in backup["memories"]:
        if memory.get("state") == "deleted":
            source.skip("deleted memories")
        else:
            kept = {key: memory.get(key) for key in ("id", "metadata", "created_at", "updated_at")}
            tags = [categories[one] for one in memory.get("category_ids") or () if one in categories]
            yield kept | {"memory": memory.get("content"), "user_id": backup["user"]["user_id"], "categories": tags}


def read(source: Source) -> list[Row]:
    """Each user's memories go to a scope of that name, unless the caller named one."""
    owned: list[tuple[Row, Any]] = []
    for page, origin in source.values():
        listed = list(_backed_up(page, source)) if _is_backup(page) else _memories(page)
        page = page["results"] if has_keys(page, "results") and has_keys(page["results"]) else page
        users = set()
        for number, memory in enumerate(listed, 1):
            with source.record(place := f"{origin}, item {number}" if len(listed) > 1 else origin, memory):
                user = as_text(memory.get("user_id", memory.get("userId")))
                owned.append((Row("note", _fields(memory), place), user))
                users.add(user)
        for relation in page.get("relations") or () if isinstance(page, dict) else ():
            if len(users) > 1:
                source.skip("relations that name no user", " ".join(map(str, relation.values())))
                continue
            with source.record(origin, relation):
                ends = (relation["source"], relation["relationship"], relation.get("target") or relation["destination"])
                fields = note_fields(" ".join(ends).replace("_", " "), {"id": f"relation-{digest(ends, length=20)}"})
                owned.append((Row("note", fields, origin), next(iter(users), None)))
    settle_times([row for row, _ in owned], source.options.date_order, source.findings.warn)
    return [row if source.options.scope_was_named else replace(row, scope=user or None) for row, user in owned]


def _fields(memory: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in memory.items() if key not in ("memory", *_DROPPED) and not is_blank(value)}
    stated = kept.pop("metadata") if has_keys(kept.get("metadata")) else {}
    fields = note_fields(memory["memory"], {_RENAMED.get(key, key): value for key, value in kept.items()})
    return fields | {"metadata": stated | fields.get("metadata", {})}
