"""A Slack workspace's export: a folder for each channel, and in it a file for each day."""

import html
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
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
    listed = source.shared("slack", lambda: _names(source), up=1)
    names = ChainMap({"USLACKBOT": "Slackbot"}, listed)
    folder = source.path.absolute().parent.name if source.path else None
    latest: dict[str, tuple[dict[str, Any], str]] = {}
    for entry, origin in unwrapped(source.values(), "messages"):
        with source.record(origin, entry):
            message = _as_changed(entry) if entry.get("subtype") in ("message_changed", "message_deleted") else entry
            earlier = latest[message["ts"]][0] if message["ts"] in latest else {}
            latest[message["ts"]] = earlier | message, origin
            if message.get("user") and (name := _person(message.get("user_profile") or {})):
                names.setdefault(message["user"], name)
    for message, origin in latest.values():
        with source.record(origin, message):
            if (message.get("subtype") or "").startswith(_SERVICE):
                source.skip("service messages")
            else:
                channel = message["channel"] if isinstance(message.get("channel"), str) else folder or ""
                yield from _message(Chat(source, "Slack", names.get(channel, channel), origin), message, names)


def _as_changed(change: dict[str, Any]) -> dict[str, Any]:
    """The message as an entry in the log of edits leaves it."""
    before = change.get("original") or change.get("previous_message") or change.get("previous") or {}
    stamp = change.get("original_ts") or change.get("deleted_ts") or before.get("ts") or change["ts"]
    if change["subtype"] == "message_deleted":
        return {"ts": stamp, "subtype": "message_deleted"}
    own = {key: value for key, value in change.items() if key not in ("subtype", "ts")}
    edited: dict[str, Any] = change.get("message") or before | {"blocks": None} | own | {"ts": stamp}
    return edited


def _message(chat: Chat, message: dict[str, Any], names: Mapping[str, str]) -> Iterator[Row]:
    user = message.get("user") or (message.get("comment") or {}).get("user")
    bot = message.get("username") or (message.get("bot_profile") or {}).get("name") or message.get("bot_id")
    author = names.get(user or "") or _person(message.get("user_profile") or {}) or bot or user
    if author and author == user and not chat.source.shared("slack", dict, up=1):
        chat.source.findings.warn("Slack's users.json is missing, so people are named by id; import the whole export")
    own = message.get("text") or ""
    # A person's `text` repeats the rich text. An app's is only what a notification shows.
    blocks = [block for block in message.get("blocks") or () if not (own and block.get("type") == "rich_text")]
    own = joined(own, *(text for text in _block_texts(blocks) if text not in own))
    files = [file for file in message.get("files") or [message.get("file")] if file and file.get("name")]
    previews = (file.get("plain_text") or file.get("preview") for file in files)  # of emails and snippets
    comments = ((file.get("initial_comment") or {}).get("comment") or "" for file in files)  # until 2018
    own = joined(own, *(comment for comment in comments if comment not in own))
    cards = joined(*map(_card_text, message.get("attachments") or ()), *previews)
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
    if not text.strip():
        chat.source.skip("empty messages")
    # A day's file does not say which channel it is of, so that counts only where two channels share a stamp.
    key = f"{message['ts']} {user or message.get('bot_id')}"
    channels: dict[str, str | None] = chat.source.shared("slack stamps", dict, up=1)
    yield from chat.turn(
        key if channels.setdefault(key, chat.thread) == chat.thread else (key, chat.thread),
        text,
        role if own else "participant",
        parse_time(message["ts"]),
        author=author,
        images=images,
        thread_ts=message.get("thread_ts"),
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
        if block.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
            yield "".join(text for element in block.get("elements") or () for text in _block_texts(element))
        elif block.get("type") == "table":
            yield from (" | ".join(_block_texts(row)) for row in block.get("rows") or ())
        elif isinstance(text := block.get("text") or block.get("url"), str):
            yield text
        elif "user_id" in block:
            yield f"<@{block['user_id']}>"
        elif "channel_id" in block:
            yield f"<#{block['channel_id']}>"
        elif block.get("type") != "actions":
            yield from _block_texts([block.get(key) for key in ("text", "fields", "elements")])


def _plain(text: str, names: Mapping[str, str]) -> str:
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

    def listed(files: list[Source]) -> list[dict[str, Any]]:
        found = (value for file in files for value, _ in file.values(past_faults=True))
        return [value for value in found if has_keys(value, "id")]

    # An organisation's export has its workspaces under teams/, and its people at the top.
    in_teams = source.path and source.path.absolute().parts[-4:-3] == ("teams",)
    if in_teams:
        source.accompanied_by(_COMPANIONS, up=3)
    people = [*(source.glob(*_PEOPLE, up=3) if in_teams else ()), *source.glob(*_PEOPLE, up=1)]
    names = {user["id"]: _person(user) or user["id"] for user in listed(people)}
    for channel in listed(source.glob(*_CHANNELS, up=1)):
        members = (names.get(member, member) for member in channel.get("members") or ())
        names[channel["id"]] = channel.get("name") or ", ".join(members) or channel["id"]
    return names


def _person(user: dict[str, Any]) -> str | None:
    profile = user.get("profile") or user
    name: str | None = user.get("real_name") or profile.get("real_name") or profile.get("display_name")
    return name or user.get("name")
