"""Telegram Desktop's export of one chat or of a whole account, as JSON or as HTML."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from casenote.errors import missing_extra
from casenote.files.json_values import read_nested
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
_FIRST_MESSAGE = re.compile(
    r'"messages":\s*\[\s*\{\s*"id":\s*-?\d+,\s*"type":\s*"(?:message|service)",\s*"date":\s*"\d{4}-\d\d-\d\dT'
)
# Where the export is not valid JSON: control characters, and in 2022 the files of custom emoji.
_ESCAPE = re.compile(r"\\\\|\\x([01][0-9A-Fa-f])")
_UNQUOTED = re.compile(r'"document_id": [^"\d\n][^"\n{}]*?(?=,?\n)')


def recognises(source: Source) -> bool:
    return bool(_FIRST_MESSAGE.search(source.head)) or any(
        any(has_keys(value.get(key), "list") for key in _LISTS)
        or has_keys(message := first_of(value, "messages"), "id", "type", "date")
        and isinstance(message, dict)
        and message["type"] in ("message", "service")
        and ("text" in message or "rich_message" in message)
        for value in source.opening
        if isinstance(value, dict)
    )


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_COMPANIONS)
    chats: dict[object, Chat] = {}
    threads: set[str | None] = set()
    keys: Counter[str] = Counter()
    for about, message, origin in read_nested(map(_valid, source.pieces()), source.name, (*_LISTS, "list"), "messages"):
        with source.record(origin, message):
            name = about.get("name") or ("Saved Messages" if about.get("type") == "saved_messages" else "chat")
            if (identity := (name, about.get("id"))) not in chats:
                is_taken = name in threads or name == "chat"
                chats[identity] = Chat(source, "Telegram", f"{name} {about.get('id')}" if is_taken else name, origin)
                chats[identity].keys = keys  # Each group numbers its messages from 1.
                threads.add(name)
            chats[identity].origin = origin
            yield from _message(chats[identity], message)


def _valid(text: str) -> str:
    text = _ESCAPE.sub(lambda escape: rf"\u00{escape[1]}" if escape[1] else escape[0], text)
    return _UNQUOTED.sub('"document_id": null', text)


def _message(chat: Chat, message: dict[str, Any]) -> Iterator[Row]:
    if message["type"] != "message":
        chat.source.skip("service messages", message.get("text"))
        return
    text = joined(_inline(message.get("text")), *_paragraphs(message.get("rich_message")), *_attached(message))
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


def _inline(text: Any) -> str:
    """A text is a string, a formatted piece, or a list of these."""
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return "" if text is None else str(text)
    own = _inline(text.get("text") or text.get("source"))
    return f"{own} ({text['href']})" if text.get("href") else own


def _paragraphs(block: object) -> Iterator[str]:
    """Of a message from the rich text editor. Its blocks nest, and are of many kinds."""
    if isinstance(block, list):
        for item in block:
            yield from _paragraphs(item)
    elif isinstance(block, dict):
        for key, value in block.items():
            if key == "cells":
                yield " | ".join(map(_inline, value))
            elif key in ("text", "title", "caption"):
                yield _inline(value)
            else:
                yield from _paragraphs(value)


def _attached(message: dict[str, Any]) -> Iterator[str]:
    if poll := message.get("poll"):
        yield f"[poll: {_inline(poll['question'])} {' / '.join(map(_inline, poll.get('answers', ())))}]"
    if tasks := message.get("todo_list"):
        yield f"[list: {_inline(tasks['title'])}: {'; '.join(map(_inline, tasks.get('answers', ())))}]"
    if invoice := message.get("invoice_information"):
        yield f"[invoice: {invoice.get('title')}: {invoice.get('description')}]"
    if message.get("game_title"):
        yield f"[game: {message['game_title']}]"
    if message.get("media_type") == "audio_file" and message.get("title"):
        yield f"[audio: {' - '.join(filter(None, (message.get('performer'), message['title'])))}]"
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
    for notice in page.xpath(f"//div[{_of('message')} and {_of('service')}]"):
        if not notice.get("id", "").startswith("message-"):  # Those are the headings of days.
            source.skip("service messages")
    for message in page.xpath(f"//div[{_of('message')} and {_of('default')}]"):
        with source.record(source.line(message.sourceline), message.text_content()):
            # A run of messages names its author once.
            author = _text(message, f"./*[{_of('body')}]/*[{_of('from_name')}]", own=True) or author
            forwarded = _text(message, f".//*[{_of('forwarded')}]/*[{_of('from_name')}]", own=True)
            forwarded = forwarded or ("someone" if message.find_class("forwarded") else "")
            text = joined(_text(message, f".//*[{_of('text')}]"), *_shown_beside(message))
            time = source.local(message.xpath(f".//*[{_of('date')}]/@title")[0], date_order="dmy")
            images = [chat.picture(source.beside(link.get("href", ""))) for link in message.find_class("photo_wrap")]
            if not text and not images:
                source.skip("stickers, voice messages and videos")
            number = message.get("id").removeprefix("message")
            yield from _turn(chat, number, text, time, author, forwarded or None, images)


def _shown_beside(message: Any) -> Iterator[str]:
    for kind in ("file", "audio_file"):
        yield from (file_mark(_text(card, f".//*[{_of('title')}]")) for card in message.find_class(f"media_{kind}"))
    for kind in ("poll", "location", "venue", "contact"):
        for card in message.find_class(f"media_{kind}"):
            yield f"[{kind}: {' '.join(' '.join(card.itertext()).split())}]"


def _of(name: str) -> str:
    return f"contains(concat(' ', @class, ' '), ' {name} ')"


def _text(element: Any, path: str, *, own: bool = False) -> str:
    found = element.xpath(path)
    return str((found[0].text or "") if own else found[0].text_content()).strip() if found else ""
