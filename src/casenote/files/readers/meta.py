"""Instagram's and Messenger's exports: a file for each conversation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from casenote.errors import InputError
from casenote.files.readers.chat import Chat, file_mark, first_of, has_keys, joined, role_of
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.times import parse_time

# The usual export, that of encrypted chats, and Instagram's until 2020 spell these differently.
_LIST = ("messages", "conversation")
_SENDER = ("sender_name", "senderName", "sender")
_TIME = ("timestamp_ms", "timestamp", "created_at")
_NOTICE = re.compile(
    r"(?:.{1,80} l|L)iked a message|(?:.{1,80} )?[Rr]eacted .{1,16} to your message"
    r"|.{1,80} sent (?:an attachment|a link)\."
    r"|.{1,80} wasn't notified about this message because they're in quiet mode\."
    r"|You can now (?:message and )?call each other and see info.{1,80}|Say hi to your new Facebook friend, .{1,80}"
    r"|(?:The (?:video )?(?:call|chat)|(?:Audio|Video) (?:call|chat)) ended\.?"
)
_SENT = re.compile(r"(?:sent|shared) (?:an?|\d+) (?:attachment|link|photo|video|sticker|GIF|voice message|story)s?\.")
# Nothing marks an event but its wording, which follows the name of whoever caused it.
_EVENT = re.compile(
    r"(?:named the group .*|created the group|left the group|(?:added|removed) (?:you|[^\Wa-z].*) (?:to|from) the group"
    r"|changed the (?:group photo|(?:chat )?theme(?: to .*)?)|set (?:the emoji|the quick reaction) to .*"
    r"|(?:set|cleared) (?:the|your|his|her|their)(?: own)? nickname(?: (?:to|for) .*)?"
    r"|(?:un)?pinned a message|unsent a message"
    r"|(?:started|joined) (?:an?|the) (?:video |audio )?(?:chat|call)"
    r"|missed (?:a|your) (?:video |audio )?call(?: from [^\Wa-z][^,.!?]*)?"
    r"|(?:voted|changed \w+ vote|removed \w+ vote) .{0,300} in the poll.{0,300}|are now connected on Messenger)\.?"
)
_NAMELESS = ("", "facebook user", "instagram user")
_IMAGES = (".jpg", ".jpeg", ".png", ".webp")


def recognises(source: Source) -> bool:
    return any(
        has_keys(value, "participants", "messages", "thread_path")
        or any(has_keys(first_of(value, "messages"), sender) for sender in ("sender_name", "senderName"))
        and any(has_keys(first_of(value, "messages"), time) for time in ("timestamp_ms", "timestamp"))
        or has_keys(value, "participants")
        and has_keys(first_of(value, "conversation"), "sender", "created_at")
        for value in source.opening
    )


def read(source: Source) -> Iterator[Row]:
    folders = source.path.absolute().parts[:-1] if source.path else ()
    source.accompanied_by(("photos/*", "gifs/*", "files/*", "videos/*", "audio/*", "media/*"))
    if folders[-3:-2] == ("messages",):  # All else in the download is about the account.
        in_activity = re.fullmatch(r"your_\w{0,20}activity\w{0,20}", "".join(folders[-4:-3]))
        source.accompanied_by(("*",), up=3 if in_activity else 2)
        source.accompanied_by(("*_information/*", "*/*.json"), up=4 if in_activity else 3)
    for conversation, origin in source.values():
        people = (
            _repaired(one["name"] if isinstance(one, dict) else one) for one in conversation.get("participants", ())
        )
        title = _repaired(conversation.get("title")) or re.sub(r"_\d+$", "", conversation.get("threadName", ""))
        title = title or ", ".join(people)
        if title.lower() in _NAMELESS:  # All deleted accounts have one name.
            title = f"{title} {conversation.get('thread_path', '').rpartition('/')[2]}"
        chat = Chat(source, "Meta", title, origin)
        messages = _first(conversation, _LIST) or []
        newest_first = not has_keys(first_of(conversation, "messages"), "senderName")
        for number, message in sorted(enumerate(messages, 1), reverse=newest_first):
            with source.record(f"{origin}, message {number}", message):
                yield from _message(chat, message)


def _message(chat: Chat, message: dict[str, Any]) -> Iterator[Row]:
    is_event = message.get("type") in ("Call", "Subscribe", "Unsubscribe") or "call_duration" in message
    author, time = _repaired(_first(message, _SENDER)) or "Deleted user", _first(message, _TIME)
    text, shared = _repaired(_first(message, ("content", "text"))).strip(), message.get("share") or {}
    doers = (f"{name} " for name in (author, author.split(" ")[0], "You"))
    deeds = [text.removeprefix(doer) for doer in doers if text.startswith(doer)]
    if is_event or any(map(_EVENT.fullmatch, deeds)) or message.get("is_unsent") or message.get("isUnsent"):
        chat.source.skip("service messages")
        return
    text = "" if _NOTICE.fullmatch(text) or any(map(_SENT.fullmatch, deeds)) else text
    quoted = _repaired(shared.get("share_text") or message.get("media_share_caption"))
    link = shared.get("link") if (shared.get("link") or "") not in text else None
    files = (file_mark(_repaired(file["uri"]).rpartition("/")[2]) for file in message.get("files") or ())
    text = joined(text, *(f"> {line}" for line in quoted.splitlines()), link, *files)
    media = message.get("media") if isinstance(message.get("media"), list) else []
    paths = [photo["uri"] for photo in message.get("photos") or ()]
    paths += [file["uri"] for file in media or () if file["uri"].lower().endswith(_IMAGES)]
    if not text and not paths:
        chat.source.skip("reactions, stickers, voice messages and videos")
    # A path starts at the root of the download, and ends in a folder beside this file.
    images = [
        path if "://" in path else chat.picture(chat.source.beside("/".join(path.split("/")[-2:]))) for path in paths
    ]
    # Messages have no ids, and names change between exports.
    yield from chat.turn(
        (time, text), text, role_of(author, chat.source), parse_time(time), author=author, images=images
    )


def _first(record: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if key in record), None)


def _repaired(text: str | None) -> str:
    """The usual export spells each byte of UTF-8 as a character of its own."""
    with suppress(UnicodeError):
        return (text or "").encode("latin-1").decode()
    return text or ""


def recognises_page(source: Source) -> bool:
    return (
        bool(re.fullmatch(r"message_\d+\.html", source.file_name))
        and 'class="' in source.head
        and "_a6-" in source.head
    )


def refuse_page(source: Source) -> list[Row]:
    raise InputError(f"{source.name} is a chat in Meta's HTML, which cannot be read reliably; download it as JSON")
