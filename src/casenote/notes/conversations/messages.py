"""Read a chat message in any of the common shapes, and tell whether it is worth remembering."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from casenote.errors import InputError
from casenote.limits import MAX_NAME_CHARS, MAX_TEXT_CHARS, check_optional
from casenote.records.images import NO_CAPTION
from casenote.records.notes import ROLES
from casenote.search.terms import fold
from casenote.times import parse_time

_ROLES = {role: role for role in ROLES} | {
    "human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool",
}  # fmt: skip
_TIME_KEYS = ("time", "timestamp", "created_at", "create_time")
# Items of the Responses API, and LangChain's order to remove a message.
_SAYS_NOTHING = re.compile(r"reasoning|item_reference|compaction|remove|mcp_\w+|\w+_call")
_DOCUMENTS = ("document", "search_result", "file", "input_file", "text-plain")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_TEXTS = ("text", "input_text", "output_text", "reasoning", "thinking")
_TEXT_KEYS = {
    "type", "text", "id", "index", "annotations", "citations", "cache_control", "logprobs", "extras", "meta", "_meta",
}  # fmt: skip
_PAYLOADS = {"source", "content", "text", "file", "file_data", "file_id", "base64", "data"}
_OPENING, _CLOSING = "<memory>", "</memory>"
# How a recall, a profile and a recall of one brief plan begin. Inside JSON, their line breaks are escaped.
_OWN_START = re.compile(
    r"(?:\s|\\++[rn])*+(?:This is stored data|What the user has said, the latest first"
    r"|(?:\[.{1,500}?\] )?Plan: (?s:.){1,2000}? \((?:worked \d++ of \d|unproven on such tasks))"
)
# Each set of keys tells a result of one of casenote's MCP tools from the JSON of any other.
_OWN_RESULTS = (
    {"recall_id", "prompt"},
    {"truncated", "superseded_by", "role"},
    {"next_offset", "kind", "note", "case"},
    {"facts", "preferences", "instructions", "was"},
    {"erased", "total", "items", "related"},
    {"lessons", "wins", "tries", "retired"},
)
_JSON_KEY = re.compile(r'"(\w++)\\*+":')

_MAX_ACKNOWLEDGEMENT_CHARS = 100
_AFTER_QUESTION_CHARS = 60  # as in "Shall I book it? Let me know."
_WORD = re.compile(r"[^\W_]+")
_YES_OR_NO = "yes,yeah,yep,yup,no,nope,nah,ja,nein,oui,non,sí,sim,não,да,нет,是,是的,不是,はい,いいえ,네,아니요"
_PLEASANTRIES = (
    "ok,okay,okey,k,kk,alright,all right,right,sure,sure thing,of course,certainly,absolutely,fine,good,great,nice,"
    "cool,perfect,awesome,excellent,wonderful,brilliant,lovely,very good,done,noted,duly noted,understood,"
    "acknowledged,roger,got it,gotcha,i see,i understand,will do,agreed,makes sense,that makes sense,sounds good,"
    "sounds great,looks good,that works,that helps,that helped,that's great,that's helpful,that's all,good to know,"
    "thanks,thank you,thx,ty,cheers,many thanks,so much,very much,a lot,again,for that,for the help,for your help,"
    "for letting me know,for sharing,for the update,appreciate it,i appreciate it,much appreciated,you're welcome,"
    "you are welcome,no problem,no worries,np,my pleasure,anytime,happy to help,glad to help,glad i could help,"
    "i'll remember that,i will remember that,i'll keep that in mind,i will keep that in mind,i've noted that,"
    "let me know if you need anything else,how can i help,how can i help you,how can i help you today,"
    "how can i assist you today,please,go on,go ahead,continue,hi,hi there,hello,hey,good morning,good night,bye,"
    "goodbye,see you,oh,ah,hm,hmm,wow,lol,haha,"
    "danke,danke schön,vielen dank,alles klar,verstanden,gerne,hallo,merci,merci beaucoup,d'accord,de rien,bonjour,"
    "gracias,muchas gracias,vale,de acuerdo,entendido,de nada,hola,obrigado,obrigada,grazie,va bene,ciao,bedankt,"
    "спасибо,хорошо,понятно,привет,好,好的,谢谢,謝謝,收到,明白了,不客气,你好,ありがとう,ありがとうございます,"
    "了解,了解です,わかりました,こんにちは,감사합니다,알겠습니다,شكرا"
)


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(fold(text)))


_ANSWERS = frozenset(map(_words, _YES_OR_NO.split(",")))
_ACKNOWLEDGEMENTS = _ANSWERS.union(map(_words, _PLEASANTRIES.split(",")))


@dataclass(frozen=True, slots=True)
class Message:
    """`images` are URLs, `data:` ones included."""

    text: str
    role: str
    id: str | None = None
    author: str | None = None
    time: datetime | str | None = None
    thread: str | None = None
    source: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    images: tuple[str, ...] = ()


def as_items(messages: object) -> Sequence[object]:
    """A list of messages, from that or from one message."""
    if isinstance(messages, list):
        return messages
    if _is_pair(messages) or isinstance(messages, str | Mapping) or _get(messages, "role", "type", "object"):
        return [messages]
    if isinstance(messages, Iterable) and not isinstance(messages, bytes):
        return list(messages)
    raise InputError(f"messages must be a list of chat messages, not {type(messages).__name__}")


def as_dicts(messages: object) -> list[dict[str, Any]]:
    """In the shape of OpenAI Chat, for sending to a server."""
    items = as_items(messages)
    return [
        {
            "role": one.role,
            "content": [one.text, *({"type": "image_url", "image_url": url} for url in one.images)],
            "id": one.id,
            "name": one.author,
            "time": one.time,
        }
        for index in range(len(items))
        for one in parse_item(items, index)
    ]


def parse_item(items: Sequence[object], index: int) -> list[Message]:
    try:
        return parse_message(items[index])
    except InputError as error:
        raise InputError(f"message {index}: {error}") from None


def parse_message(item: object) -> list[Message]:
    """What an item of OpenAI Chat or Responses, Anthropic or LangChain says. It may be a dict or an object.

    Each tool result in it is a message of its own. Tool calls and a model's reasoning say nothing.
    """
    if isinstance(item, str):
        return [_tidied(Message(item, "user"))]
    if isinstance(item, list | tuple) and _is_pair(item):
        item = {"role": item[0], "content": item[1]}
    if isinstance(choices := _get(item, "choices"), list) and choices:
        item = _get(choices[0], "message")
    if _get(item, "object") == "response":
        return [message for part in _get(item, "output") or () for message in _parse_one(part)]
    return _parse_one(item)


def worth_keeping(message: Message, previous: Message | None = None) -> Message | None:
    """The message without casenote's own output; None for a system prompt or a bare acknowledgement.

    A plain yes or no is kept where it answers a question in the `previous` message.
    """
    text = without_memory(message).text
    if message.images and message.role != "system":
        return replace(message, text=text if text.strip() else NO_CAPTION)
    if message.role == "system" or not _WORD.search(text):
        return None
    if len(text) <= _MAX_ACKNOWLEDGEMENT_CHARS and _only_acknowledges(words := _words(text)):
        ending = previous.text.rstrip()[-_AFTER_QUESTION_CHARS:] if previous else ""
        if words not in _ANSWERS or {"?", "？", "؟"}.isdisjoint(ending):
            return None
    return replace(message, text=text)


def without_memory(message: Message) -> Message:
    """Less what casenote itself wrote. Any other text in `<memory>` tags stays."""
    if message.role == "tool" and message.text.lstrip().startswith(("{", "[")):
        keys = set(_JSON_KEY.findall(message.text))
        if any(own <= keys for own in _OWN_RESULTS):
            return replace(message, text="", images=())
    first, *opened = message.text.split(_OPENING)
    # A block with no end was cut short.
    rest = [piece.partition(_CLOSING)[2] if _OWN_START.match(piece) else _OPENING + piece for piece in opened]
    left = "".join([first, *rest])
    return message if left == message.text else replace(message, text=left.strip())


def mended(text: str) -> str:
    """Without NUL and lone surrogates. A message that was refused would be in every later history too."""
    # Halves of an emoji that a stream sent apart are joined again.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def _only_acknowledges(words: tuple[str, ...]) -> bool:
    ends = {0}
    for end in range(1, len(words) + 1):
        if any(words[start:end] in _ACKNOWLEDGEMENTS for start in ends):
            ends.add(end)
    return len(words) in ends


def _parse_one(item: object) -> list[Message]:
    # LangChain's two ways to write a message as a dict.
    kind = _get(item, "type")
    if isinstance(inner := _get(item, "kwargs" if kind == "constructor" else "data"), Mapping):
        item, kind = inner, inner.get("type", kind)
    kind = kind if isinstance(kind, str) else ""
    named = _get(item, "role")
    if named is None and (kind.endswith("_output") or (kind == "mcp_call" and _get(item, "output"))):
        named, content = "tool", _get(item, "output")
    elif named is None and _SAYS_NOTHING.fullmatch(kind):
        return []
    else:
        content = _get(item, "content", "parts", "text") or _get(_get(item, "audio"), "transcript")
    if named is None and kind and content is None and _role_of(kind) is None:
        # Providers keep adding kinds of items, and to refuse one would stop every later history.
        logging.getLogger("casenote").warning("a message of the unknown type %.40r is left out", kind)
        return []
    if named is None and not kind:
        raise InputError(f'it has no role; write it like {{"role": "user", "content": "..."}}, not {item!r:.60}')
    spelled = str(getattr(named, "value", named) or kind)
    role = _role_of(spelled)
    if role is None:
        raise InputError(f"its role is {spelled!r:.40}; the roles are {', '.join(ROLES)}")
    if isinstance(item, Mapping) and content is None and role == "user" and not item.keys() & {"content", "parts"}:
        raise InputError("it has no content")
    own_id, name, time = _get(item, "id"), _get(item, "name", "author"), _get(item, *_TIME_KEYS)
    whole = Message(
        "",
        role,
        id=str(own_id) if own_id not in (None, "", "__fake_id__") else None,
        author=check_optional(mended(name[:MAX_NAME_CHARS]) if isinstance(name, str) else name, "its name"),
        time=None if time in (None, "") else parse_time(time),
    )
    return [_tidied(message) for message in _split(whole, content) if message.text.strip() or message.images]


def _role_of(name: str) -> str | None:
    return _ROLES.get(name.lower().removesuffix("chunk").removesuffix("message"))


def _split(whole: Message, content: object) -> Iterator[Message]:
    """The tool results and documents in a message, and then its own words."""
    texts: list[str] = []
    images: list[str] = []
    cites = False
    for block in content if isinstance(content, list | tuple) else [content]:
        kind = None if isinstance(block, str) else _get(block, "type")
        text = block if isinstance(block, str) else _get(block, "text")
        if whole.role == "tool" and _is_data(block):
            texts.append(_as_json(block))
        elif str(kind).endswith("tool_result") or kind in _DOCUMENTS:
            source = _get(block, "source")
            inner = _get(source, "data") if _get(source, "type") == "text" else _get(source, "content")
            inner = inner or _get(block, "content", "text")
            if whole.role == "tool":
                texts += [part.text for part in _split(whole, inner) if part.text]
            elif inner is not None:
                yield from _split(Message("", "tool", time=whole.time), inner)
        elif kind in _IMAGES:
            images += filter(None, [_image_url(block)])
        elif isinstance(text, str) and kind not in ("reasoning", "thinking") and not _get(block, "thought"):
            # Anthropic cuts a sentence into blocks around each passage that cites a source.
            cites, cited = bool(_get(block, "citations")), cites
            texts.append(texts.pop() + text if texts and (cites or cited) else text)
        elif whole.role == "tool" and block is not None and kind != "audio":
            texts.append(_as_json(block))
        elif not (block is None or kind or isinstance(content, list | tuple)):
            raise InputError(f"its content must be text or a list of blocks, not {type(block).__name__}")
    yield replace(whole, text="\n".join(texts), images=tuple(images))


def _is_data(block: object) -> bool:
    """Whether a tool's object only happens to have a `type` or a `text`, as a content block does."""
    if not isinstance(block, Mapping) or str(kind := block.get("type")).endswith("tool_result"):
        return False
    if kind == "knowledge":  # A page that Claude found, whose other keys only describe it.
        return "text" not in block
    if kind in _IMAGES:
        return not _image_url(block)
    if kind in _DOCUMENTS:
        return not (block.keys() & _PAYLOADS)
    return "text" in block and (kind not in (None, *_TEXTS) or any(block[key] for key in block.keys() - _TEXT_KEYS))


def _tidied(message: Message) -> Message:
    text = mended(message.text[:MAX_TEXT_CHARS] if message.role == "tool" else message.text)
    if message.role == "assistant" and text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    return replace(message, text=text)


def _image_url(block: object) -> str | None:
    source = _get(block, "image_url", "source") or block
    if isinstance(url := source if isinstance(source, str) else _get(source, "url"), str):
        return url
    encoded = _get(source, "data", "base64")
    return f"data:{_get(source, 'media_type', 'mime_type')};base64,{encoded}" if isinstance(encoded, str) else None


def _as_json(value: object) -> str:
    def plain(unknown: Any) -> object:
        return unknown.model_dump(mode="json") if hasattr(unknown, "model_dump") else str(unknown)

    if _get(value, "type") == "web_search_result":  # Only its provider can read the encrypted page.
        value = {name: _get(value, name) for name in ("title", "url")}
    try:
        return json.dumps(value, ensure_ascii=False, default=plain)
    except (TypeError, ValueError):  # Keys that are not text, or a value that holds itself.
        return str(value)
    except RecursionError as error:
        raise InputError(f"its tool result cannot be written as JSON ({error})") from None


def _is_pair(item: object) -> bool:
    """Like LangChain's ("human", "Hello")."""
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str) and item[0] in _ROLES


def _get(item: object, *names: str) -> Any:
    """The first of these keys or attributes that is set."""
    for name in names:
        if (value := item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)) is not None:
            return value
    return None
