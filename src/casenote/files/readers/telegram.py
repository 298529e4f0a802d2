"""Telegram Desktop's export of one chat or of a whole account, as JSON or as HTML."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from casenote.errors import missing_extra
from casenote.files.readers.chat import Chat, file_mark, first_of, has_keys, joined, role_of
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.times import parse_time

_LISTS = ("chats", "left_chats")
_FOLDERS = (
    "chats", "photos", "files", "stickers", "video_files", "voice_messages", "round_video_messages", "contacts",
    "profile_pictures", "stories", "lists", "css", "js", "images",
)  # fmt: skip
_COMPANIONS = (*(f"{folder}/*" for folder in _FOLDERS), "export_results.html")
_PAGE = re.compile(r'class="message (?:default|service)[^"]*" id="message-?\d+"')


def recognises(source: Source) -> bool:
    return any(
        any(has_keys(value.get(key), "list") for key in _LISTS)
        or has_keys(message := first_of(value, "messages"), "id", "type", "date", "text")
        and isinstance(message, dict)
        and message["type"] in ("message", "service")
        for value in source.opening
        if isinstance(value, dict)
    )


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_COMPANIONS)
    for export, origin in source.values():
        chats = [chat for key in _LISTS for chat in (export.get(key) or {}).get("list") or ()]
        for conversation in chats if "messages" not in export else [export]:
            name = conversation.get("name") or (
                "Saved Messages" if conversation.get("type") == "saved_messages" else ""
            )
            chat = Chat(source, "Telegram", name or f"chat {conversation.get('id')}", origin)
            for number, message in enumerate(conversation.get("messages") or (), 1):
                with source.record(f"{origin}, {chat.thread}, message {number}", message):
                    yield from _message(chat, message)


def _message(chat: Chat, message: dict[str, Any]) -> Iterator[Row]:
    if message["type"] != "message":
        chat.source.skip("service messages", message.get("text"))
        return
    pieces = message.get("text") or ""
    text = joined("".join(map(_piece_text, pieces)) if isinstance(pieces, list) else pieces, *_attached(message))
    is_image = str(message.get("mime_type")).startswith("image/") and not message.get("media_type")
    path = message.get("photo") or (message.get("file") if is_image else None)
    images = [chat.picture(chat.source.beside(path))] if path else []
    if not text and not path:
        chat.source.skip("stickers, voice messages and videos")
    # `date` is in the zone of the exporting computer, and all that old exports have.
    time = parse_time(message["date_unixtime"]) if "date_unixtime" in message else chat.source.local(message["date"])
    author = message.get("from") or message.get("author") or "Deleted Account"
    forwarded = message["forwarded_from"] or "Deleted Account" if "forwarded_from" in message else None
    yield from _turn(chat, message["id"], text, time, author, forwarded, images)


def _turn(
    chat: Chat, number: object, text: str, time: datetime, author: str, forwarded: str | None, images: list[Any]
) -> Iterator[Row]:
    role = "participant" if forwarded else role_of(author, chat.source)
    key = (str(number), int(time.timestamp()))  # The HTML has no id of the chat.
    return chat.turn(key, text, role, time, author=author, images=images, forwarded_from=forwarded)


def _piece_text(piece: str | dict[str, Any]) -> str:
    if isinstance(piece, str):
        return piece
    return f"{piece['text']} ({piece['href']})" if piece.get("href") else str(piece["text"])


def _attached(message: dict[str, Any]) -> Iterator[str]:
    if poll := message.get("poll"):
        yield f"[poll: {poll['question']} {' / '.join(answer['text'] for answer in poll.get('answers', ()))}]"
    if tasks := message.get("todo_list"):
        yield f"[list: {tasks['title']}: {'; '.join(task['text'] for task in tasks.get('answers', ()))}]"
    for kind in ("location", "contact"):
        if details := message.get(f"{kind}_information"):
            values = (message.get("place_name"), message.get("address"), *details.values())
            yield f"[{kind}: {' '.join(str(value) for value in values if value)}]"
    if "file" in message and message.get("media_type") in (None, "audio_file"):
        path = str(message["file"])  # or a remark in brackets, if the file was left out
        yield file_mark(message.get("file_name") or ("" if path.startswith("(") else path.rpartition("/")[2]))


def recognises_page(source: Source) -> bool:
    return source.suffix == ".html" and bool(_PAGE.search(source.head))


def read_page(source: Source) -> Iterator[Row]:
    try:
        from lxml import html
    except ImportError:
        raise missing_extra("Reading Telegram's HTML", "documents") from None
    source.accompanied_by(_COMPANIONS)
    if source.path and source.path.parent.parent.name == "chats":
        source.accompanied_by(_COMPANIONS, up=2)
    page = html.fromstring(source.text())
    for line_break in page.iter("br"):
        line_break.tail = "\n" + (line_break.tail or "")
    chat = Chat(source, "Telegram", _text(page, f".//*[{_of('page_header')}]//*[{_of('text')}]"), source.name)
    author = ""
    for message in page.xpath(f"//div[{_of('message')} and {_of('default')}]"):
        with source.record(source.line(message.sourceline), message.text_content()):
            # A run of messages names its author once.
            author = _text(message, f"./*[{_of('body')}]/*[{_of('from_name')}]", own=True) or author
            forwarded = _text(message, f".//*[{_of('forwarded')}]/*[{_of('from_name')}]", own=True)
            forwarded = forwarded or ("someone" if message.find_class("forwarded") else "")
            text = joined(*(_text(message, f".//*[{_of(name)}]") for name in ("text", "media_poll")))
            time = source.local(message.xpath(f".//*[{_of('date')}]/@title")[0], date_order="dmy")
            images = [chat.picture(source.beside(link.get("href", ""))) for link in message.find_class("photo_wrap")]
            number = message.get("id").removeprefix("message")
            yield from _turn(chat, number, text, time, author, forwarded or None, images)


def _of(name: str) -> str:
    return f"contains(concat(' ', @class, ' '), ' {name} ')"


def _text(element: Any, path: str, *, own: bool = False) -> str:
    found = element.xpath(path)
    return str((found[0].text or "") if own else found[0].text_content()).strip() if found else ""
