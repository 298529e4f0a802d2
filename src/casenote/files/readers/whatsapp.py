"""WhatsApp's "Export chat", from Android or iOS. Its dates and notices follow the phone's language and region."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, pairwise

from casenote.errors import InputError
from casenote.files.readers.chat import Chat, file_mark, joined, role_of
from casenote.files.rows import Row
from casenote.files.source import Source, digest
from casenote.times import now

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_NOTICE_MARK = "\u200e"  # iOS puts this before all that the app wrote itself.
_DATE = r"(?P<date>\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4})\.?(?:\s?[гр]\.)?"
_PERIOD = r"[^\d\[\]\n:,–-]{0,18}?"
_CLOCK = rf"(?P<before>{_PERIOD})(?P<clock>\d{{1,2}}(?:[:.]\d\d|\sh\s\d\d)(?:[:.]\d\d)?)(?P<after>{_PERIOD})"
_HEADERS = [
    re.compile(rf"{opening}{stamp}{closing}(?P<rest>.*)")
    for stamp in (rf"{_DATE}[,،]?\s{_CLOCK}", rf"{_CLOCK},?\s{_DATE}")
    for opening, closing in ((r"\[", r"\](?::| -)?\s?"), ("", r"\s[-–]\s"))
]
# Before 2018, iOS had no brackets. Logs look much the same, but put the year first.
_HEADERS.append(re.compile(rf"(?!\d{{4}}){_DATE},?\s{_CLOCK}:\s(?P<rest>.*)"))
# A colon between quotation marks belongs to a notice, such as that of a group's new name.
_AUTHOR = re.compile(r'((?:[^:"“”„«»]|["“„«][^:"“”„«»]{0,30}["“”»]){1,80}):(?:\s|$)')
_LOG_LEVEL = re.compile(r"\b(?:DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL|TRACE)\b")
# Spelled without dots and spaces. A word for the night may stand on either side of midnight.
_MORNING = (
    "am", "vorm", "morgens", "上午", "早上", "清晨", "凌晨", "午前", "오전", "ص", "öö", "sa", "πμ", "fm",
    "inthemorning", "delamañana", "delamadrugada", "damanhã", "damadrugada",
)  # fmt: skip
_AFTERNOON = (
    "pm", "nachm", "abends", "下午", "傍晚", "午後", "오후", "م", "ös", "ch", "μμ", "em",
    "intheafternoon", "intheevening", "delatarde", "datarde",
)  # fmt: skip
_NOON = ("mittags", "中午", "noon", "delmediodía", "meiodia")
_NIGHT = ("nachts", "晚上", "半夜", "atnight", "midnight", "delanoche", "danoite")
_FILLERS = ("", "klo", "kl", "à", "às", "um", "at", "alas", "uhr", "h", "น", "be")

_ATTACHED = re.compile(
    r"<[^<>:：\n]{1,30}(?::\s|： ?)([^<>/\n]{1,200}\.\w{2,5}) ?>"
    r"|\A([A-Z]{3}-\d{8}-WA\d{4}\.\w{2,5}) \([^()\n]{4,30}\)"
    r"|\A([^\n]{1,200}\.\w{0,5}) \((?:file (?:attached|allegato|terlampir)|Datei angehängt|archivo adjunto"
    r"|fichier joint|(?:arquivo|ficheiro) anexado|bestand bijgevoegd|файл добавлен|dosya ekli)\)"
)
_MAYBE_ATTACHED = re.compile(r"([^\n]{1,200}\.\w{2,5}) \([^()\n]{2,30}\)$", re.MULTILINE)
_FILE_DATE = re.compile(r"-(\d{4})-?(\d\d)-?(\d\d)-(?:WA\d{4}|\d\d-\d\d-\d\d)\.")
# iOS writes this after a caption or a document's name.
_LEFT_OUT = re.compile(
    r" \u200e[^\u200e\n]{2,20} (?:omitted|weggelassen|omitid[oa]|ocultad[oa]|omise?|absente?|manquant|omess[oa]"
    r"|weggelaten|отсутствует|dahil edilmedi|tidak disertakan)\Z"
)
_EDITED = re.compile(
    r"<[^<>\n]{0,40}(?:edit|bearbeitet|modifi|bewerkt|изменено|düzenlen|diedit|編集|编辑)[^<>\n]{0,20}>$"
)
_OMITTED = re.compile(r"\A<[^\W\d_][^<>/=\n]{2,40}(?:>$| omitted> )", re.MULTILINE)
_DELETED = re.compile(
    r"null|(?:this message was deleted|you deleted this message(?: as admin)?|diese nachricht wurde gelöscht"
    r"|du hast diese nachricht gelöscht|se eliminó este mensaje|eliminaste este mensaje|ce message a été supprimé"
    r"|vous avez supprimé ce message|mensagem apagada|esta mensagem foi apagada|questo messaggio è stato eliminato"
    r"|dit bericht is verwijderd|данное сообщение удалено|bu mesaj silindi|pesan ini telah dihapus"
    r"|waiting for this message|missed (?:group )?(?:voice|video) call|live location shared"
    r"|messages (?:and calls|(?:you send )?to this \w+(?: and calls)?) are (?:now secured with )?end-to-end encrypt.*"
    r"|(?:image|video|audio|sticker|gif|document|contact card) omitted)\.?",
    re.IGNORECASE,
)
_NAMED = re.compile(
    r"(?:WhatsApp[ -]Chat (?:with|mit|met|-)|Chat (?:de )?WhatsApp (?:con|dengan)|Discussion WhatsApp avec"
    r"|Conversa do WhatsApp com|Чат WhatsApp с) (.+?)(?: ?\(\d+\))?(?:\.txt|\.zip)?"
)
_IMAGES = (".jpg", ".jpeg", ".png")
_MEDIA = (".webp", ".opus", ".mp4", ".m4a", ".aac")
_FIRST_YEAR = 2009
_FIRST_THAI_YEAR = 2552


@dataclass(slots=True)
class _Entry:
    header: re.Match[str]
    line: int
    lines: list[str]


def recognises(source: Source) -> bool:
    """Logs and diaries also start lines with a time, but do not go on to name a person."""
    lines = source.head[:100_000].lstrip("\n").split("\n")
    if source.options.format or not any(map(_header, lines[:3])):
        return False
    rests = [entry.header["rest"] for entry in islice(_entries(lines), 200)]
    authors = [author[1] for rest in rests if (author := _AUTHOR.match(rest))]
    is_named = "whatsapp" in source.file_name.lower() or is_named_as_export(source)
    return bool(authors) and not any(map(_LOG_LEVEL.search, authors)) and (is_named or 3 * len(authors) >= len(rests))


def is_named_as_export(source: Source) -> bool:
    return source.file_name == "_chat.txt" or bool(_NAMED.fullmatch(_MARKS.sub("", source.file_name)))


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(("???-*-WA*", "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*-*"))
    lines = source.head[:100_000].split("\n")
    first = next(_entries(lines))
    source.skip("lines before the first message", lines[: first.line - 1], unless_empty=True)
    order = source.options.date_order or _date_order(first, source)
    names = reversed(source.path.absolute().parts[-2:]) if source.path else ()
    named = next((match[1] for name in names if (match := _NAMED.fullmatch(_MARKS.sub("", name)))), None)
    chat = Chat(source, "WhatsApp", named or f"chat-{digest(first.header[0].strip())}", source.name)
    is_mixed = False
    for entry in _all_entries(source):
        chat.origin = source.line(entry.line)
        if not is_mixed and (is_mixed := any(map(_header, entry.lines[1:]))):
            source.findings.warn(
                f"{chat.origin}: lines in another layout were kept as part of the message before them; "
                "if exports were joined, import each alone"
            )
        with source.record(chat.origin, entry.lines):
            yield from _message(chat, entry, order)


def _all_entries(source: Source) -> Iterator[_Entry]:
    return _entries(line for piece in source.pieces() for line in piece.removesuffix("\n").split("\n"))


def _header(line: str) -> re.Match[str] | None:
    plain = _MARKS.sub("", line[:300])
    return next((match for header in _HEADERS if (match := header.match(plain))), None)


def _entries(lines: Iterable[str]) -> Iterator[_Entry]:
    entry = None
    for number, line in enumerate(lines, 1):
        # One chat has one layout: a message may quote lines of another.
        if (header := _header(line)) and (entry is None or header.re is entry.header.re):
            if entry:
                yield entry
            entry = _Entry(header, number, [line.rstrip()])
        elif entry:
            entry.lines.append(line.rstrip())
    if entry:
        yield entry


def _message(chat: Chat, entry: _Entry, order: str) -> Iterator[Row]:
    named = _AUTHOR.match(entry.header["rest"])
    if not named:
        chat.source.skip("service messages", entry.lines[1:])
        return
    # The body follows the author's colon. It is cut from the line as written, which still has its marks.
    colons = entry.header[0][: entry.header.start("rest")].count(":") + 1
    body = "\n".join([entry.lines[0].split(":", colons)[-1].lstrip(" "), *entry.lines[1:]]).strip()
    text = _EDITED.sub("", _MARKS.sub("", _LEFT_OUT.sub("", body)))
    files = ["".join(names) for names in _ATTACHED.findall(text)]
    if not files and (named_file := _MAYBE_ATTACHED.match(text)) and chat.source.beside(named_file[1]):
        files, text = [named_file[1]], text[named_file.end() :]  # in any other language
    chat.source.accompanied_by(glob.escape(name) for name in files if not _FILE_DATE.search(name))
    text = _OMITTED.sub("", _ATTACHED.sub("", text)).strip()
    is_notice = body.startswith(_NOTICE_MARK) and not files and "\n" not in text and not re.search("://|^@", text)
    if is_notice or _DELETED.fullmatch(text) or not (text or files):
        chat.source.skip("service messages and media left out")
        return
    images = [chat.picture(chat.source.beside(name)) for name in files if name.lower().endswith(_IMAGES)]
    # iOS numbers the files anew in each export.
    documents = (re.sub(r"^\d{8}-", "", name) for name in files if not name.lower().endswith((*_IMAGES, *_MEDIA)))
    author, time = named[1].lstrip("~").strip(), _time(entry, order)
    # Messages have no ids. This key is the same from either kind of phone, and in either date order.
    content = text or [image.partition(",")[2] for image in images if image]
    key = (time.year, sorted((time.month, time.day)), time.hour, time.minute, author, content)
    text = joined(text, *(file_mark(name) for name in documents if name not in text))
    yield from chat.turn(key, text, role_of(author, chat.source), chat.source.local(time), author=author, images=images)


def _date_order(first: _Entry, source: Source) -> str:
    """The one in which every date exists; if several do, the one that the chat itself bears out."""
    dates: list[str] = []
    of_files: list[tuple[str, tuple[int, ...]]] = []
    for entry in _all_entries(source):
        if dates[-1:] != [entry.header["date"]]:
            dates.append(entry.header["date"])
        if named := _FILE_DATE.search(entry.header["rest"]):
            of_files.append((dates[-1], tuple(map(int, named.groups()))))
    readings = {}
    for order in ("dmy", "mdy", "ymd"):
        with suppress(ValueError):
            readings[order] = [_day(date, order) for date in dates]
    if not readings:  # Some lines are damaged or quoted, and each of those gets a warning.
        return "mdy" if sum((b > 12) - (a > 12) for a, b, _ in map(_numbers, dates)) > 0 else "dmy"
    years = range(_FIRST_YEAR, now().year + 2)
    orders = [order for order, days in readings.items() if all(day.year in years for day in days)] or list(readings)
    orders = [order for order in orders if order != "ymd"] or orders  # Few regions put a short year first.
    if len(orders) == 1 or readings["dmy"] == readings["mdy"] or "." in dates[0]:
        return orders[0]
    for settled in (
        [order for order in orders if all(a <= b for a, b in pairwise(readings[order]))],
        [order for order in orders if all(_day(date, order).timetuple()[:3] == day for date, day in of_files)],
    ):
        if len(settled) == 1:
            return settled[0]
    raise InputError(
        f"{source.line(first.line)}: dates such as {dates[0]} could be day/month or month/day, and none settles it; "
        "pass --date-order dmy or --date-order mdy"
    )


def _numbers(written: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", written)]


def _day(date: str, order: str) -> datetime:
    numbers = _numbers(date)
    named = dict(zip("ymd" if numbers[0] > 31 else order, numbers, strict=True))
    year = named["y"] + (0 if named["y"] >= 100 else 2000 if named["y"] < _FIRST_THAI_YEAR % 100 else 2500)
    year -= (_FIRST_THAI_YEAR - _FIRST_YEAR) * (year >= _FIRST_THAI_YEAR)
    return datetime(year, named["m"], named["d"])


def _time(entry: _Entry, order: str) -> datetime:
    hour, minute, *second = _numbers(entry.header["clock"])
    for written in (entry.header["before"], entry.header["after"]):
        period = re.sub(r"[\s.]", "", written).lower()
        if period in _MORNING or (period in _NIGHT and hour % 12 < 6):
            hour %= 12
        elif period in _AFTERNOON or period in _NIGHT or (period in _NOON and hour < 6):
            hour = hour % 12 + 12
        elif period not in (*_FILLERS, *_NOON):
            raise InputError(f"{written.strip()!r} is not a known time of day; export with a 24-hour clock")
    if any(1300 < number < 1600 for number in _numbers(entry.header["date"])):
        raise InputError("its date is in a Hijri calendar; export with the phone set to the Gregorian one")
    hour = 0 if hour == 24 else hour  # as some phones write the hour after midnight
    try:
        return _day(entry.header["date"], order).replace(hour=hour, minute=minute, second=second[0] if second else 0)
    except ValueError:
        raise InputError(f"{entry.header['date']} {entry.header['clock']} is not a time in the order {order}") from None
