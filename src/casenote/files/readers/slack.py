"""A Slack workspace's export: a folder for each channel, and in it a file for each day."""

import html
import re
from collections.abc import Iterator
from typing import Any

from casenote.files.readers.chat import Chat, file_mark, first_of, has_keys, joined, role_of, unwrapped
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.times import parse_time

_PEOPLE = ("users.json", "org_users.json")
_CHANNELS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_COMPANIONS = (
    *_PEOPLE, *_CHANNELS, "integration_logs.json", "canvases.json", "lists.json", "file_conversations.json",
    "huddle_transcripts.json", "content_flags.json", "*/canvas_in_the_conversation.json",
)  # fmt: skip
_SERVICE = (
    "channel_", "group_", "pinned_item", "unpinned_item", "bot_add", "bot_remove", "bot_enable", "bot_disable",
    "tombstone", "message_deleted", "reminder_", "huddle_thread", "sh_room", "joiner_", "tabbed_canvas",
)  # fmt: skip
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_STAMP = re.compile(r"\d{9,10}\.\d{1,6}")


def recognises(source: Source) -> bool:
    return any(
        isinstance(message, dict) and message.get("type") == "message" and _STAMP.fullmatch(str(message.get("ts")))
        for message in (first_of(value, "messages") or value for value in source.opening)
    )


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_COMPANIONS, up=1)
    names = source.shared("slack", lambda: _names(source), up=1)
    folder = source.path.absolute().parent.name if source.path else None
    latest: dict[str, tuple[dict[str, Any], str]] = {}
    for entry, origin in unwrapped(source.values(), "messages"):
        with source.record(origin, entry):
            message = _as_edited(entry) if entry.get("subtype") == "message_changed" else entry
            latest[message["ts"]] = message, origin
    for message, origin in latest.values():
        with source.record(origin, message):
            if (message.get("subtype") or "").startswith(_SERVICE):
                source.skip("service messages")
            else:
                channel = message["channel"] if isinstance(message.get("channel"), str) else folder or ""
                yield from _message(Chat(source, "Slack", names.get(channel, channel), origin), message, names)


def _as_edited(change: dict[str, Any]) -> dict[str, Any]:
    edited: dict[str, Any] = change.get("message") or {}
    before = change.get("original") or {}
    return edited or before | {"text": change.get("text"), "ts": before.get("ts", change["ts"])}


def _message(chat: Chat, message: dict[str, Any], names: dict[str, str]) -> Iterator[Row]:
    user = message.get("user") or (message.get("comment") or {}).get("user")
    bot = message.get("username") or (message.get("bot_profile") or {}).get("name") or message.get("bot_id")
    author = names.get(user or "") or _person(message.get("user_profile") or {}) or bot or user
    own = message.get("text") or "\n".join(_block_texts(message.get("blocks")))
    cards = joined(*map(_card_text, message.get("attachments") or ()))
    files = [file for file in message.get("files") or [message.get("file")] if file and file.get("name")]
    # An export's file links end in a token that opens the workspace's files.
    images = [
        file["url_private"].partition("?")[0]
        for file in files
        if str(file.get("mimetype")).startswith("image/") and file.get("url_private")
    ]
    role = role_of(author, chat.source)
    if role == "user" and own:  # A link's preview or a shared message is not in their own words.
        cards = "\n".join(f"> {line}" for line in cards.splitlines())
    text = _plain(joined(own, cards, *(file_mark(file["name"]) for file in files)), names)
    parent = message.get("thread_ts")
    yield from chat.turn(
        (message["ts"], user or message.get("bot_id")),
        text,
        role if own else "participant",
        parse_time(message["ts"]),
        author=author,
        images=images,
        thread_ts=parent,
    )


def _card_text(card: dict[str, Any]) -> str:
    fields = (f"{field.get('title', '')}: {field.get('value', '')}" for field in card.get("fields") or ())
    parts = (card.get("pretext"), card.get("title"), card.get("text"), *fields, *_block_texts(card.get("blocks")))
    return joined(*parts) or card.get("fallback") or ""


def _block_texts(block: object) -> Iterator[str]:
    if isinstance(block, list):
        for item in block:
            yield from _block_texts(item)
    elif isinstance(block, dict):
        if block.get("type") == "rich_text_section":
            yield "".join(text for element in block.get("elements") or () for text in _block_texts(element))
        elif isinstance(text := block.get("text") or block.get("url"), str):
            yield text
        elif "user_id" in block:
            yield f"<@{block['user_id']}>"
        else:
            yield from _block_texts([block.get(key) for key in ("text", "fields", "elements")])


def _plain(text: str, names: dict[str, str]) -> str:
    def shown(match: re.Match[str]) -> str:
        target, label = match.groups()
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return f"{label} ({target})" if label and label not in target else target.removeprefix("mailto:")

    # Slack escapes these three alone, so "&copy" in a link is not an entity.
    return re.sub("&(?:amp|lt|gt);", lambda entity: html.unescape(entity[0]), _MARKUP.sub(shown, text))


def _names(source: Source) -> dict[str, str]:
    """Of people and channels, by id. A direct conversation is named for its members."""

    def listed(files: tuple[str, ...]) -> list[dict[str, Any]]:
        found = (value for file in source.glob(*files, up=1) for value, _ in file.values(past_faults=True))
        return [value for value in found if has_keys(value, "id")]

    names = {user["id"]: _person(user) or user["id"] for user in listed(_PEOPLE)}
    for channel in listed(_CHANNELS):
        members = (names.get(member, member) for member in channel.get("members") or ())
        names[channel["id"]] = channel.get("name") or ", ".join(members) or channel["id"]
    return names


def _person(user: dict[str, Any]) -> str | None:
    profile = user.get("profile") or user
    name: str | None = user.get("real_name") or profile.get("real_name") or profile.get("display_name")
    return name or user.get("name")
