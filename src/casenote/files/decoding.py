"""Bytes to text, in whichever encoding they were saved."""

import codecs
import logging
import re
import sys
from contextlib import nullcontext

from casenote.errors import InputError
from casenote.files.source import Source

MAX_FILE_BYTES = 2_000_000_000

_log = logging.getLogger("casenote")
_SAMPLE = 65_536
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Tabs, line ends, form feeds, bells, backspaces and escapes turn up in real text; other controls do not.
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_NOT_LATIN = re.compile(r"[^\x00-\x7f]{4,}|[^\x00-\x7f]*[‚ƒ†‡ˆ¤¦¨¬¯¸˛ˇ˘][^\x00-\x7f]*|(?<=\w)[³¹¿±¾¥£](?=[^\W\d])")
# The first bytes of each double-byte encoding's punctuation and everyday characters.
_COMMON_LEADS = {
    "cp932": {*range(0x81, 0x84), *range(0x88, 0x99)},
    "gb18030": {*range(0xA1, 0xA4), *range(0xB0, 0xD8)},
    "cp949": {*range(0xA1, 0xA4), *range(0xB0, 0xC9)},
    "cp950": set(range(0xA1, 0xC7)),
    "euc_jp": {*range(0xA1, 0xA6), *range(0xB0, 0xD0)},
}


def read_text(source: Source, limit: int = MAX_FILE_BYTES) -> str:
    try:
        data = _read_bytes(source, limit)
    except OSError as error:
        raise InputError(f"cannot read {source.name}: {error.strerror or error}") from None
    return decode_text(data, source.name, source.encoding)


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text with "\\n" line ends and no byte-order mark. `name` is what messages call the data."""
    marked = next((codec for mark, codec in _BOMS.items() if data.startswith(mark)), None)
    encoding = marked or encoding or _detect(data, name)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: this is not valid {encoding}; repair it, or give the right --encoding"
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252, shift_jis or gbk") from None
    if _is_binary(text[:_SAMPLE]):
        raise _binary(name)
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(source: Source, limit: int) -> bytes:
    too_large = InputError(f"{source.name} is larger than the limit of {limit:,} bytes; split it")
    if source.path and source.path.stat().st_size > limit:
        raise too_large
    data = bytearray()
    with source.path.open("rb") if source.path else nullcontext(sys.stdin.buffer) as stream:
        while block := stream.read(1 << 20):
            data += block
            if len(data) > limit:
                raise too_large
    return bytes(data)


def _is_binary(sample: str) -> bool:
    return len(_CONTROL.findall(sample)) > max(1, len(sample) // 100)


def _binary(name: str) -> InputError:
    return InputError(f"{name} is a binary file, not text; save it as text, CSV or JSON")


def _detect(data: bytes, name: str) -> str:
    head = data[:_SAMPLE]
    if _is_binary(head.decode("latin-1")):
        # Unmarked UTF-16 or UTF-32 has its zero bytes at regular places.
        zeros = [head[start::4].count(0) for start in range(4)]
        odd, even = zeros[1] + zeros[3], zeros[0] + zeros[2]
        if len(head) // 4 in (zeros[0], zeros[3]) and min(zeros[1:3]) > 0:
            wide = "utf-32-le" if zeros[3] > zeros[0] else "utf-32-be"
            if _decoded(data, wide) is not None:
                return wide
        if max(odd, even) > max(4 * min(odd, even), len(head) // 50):
            return "utf-16-le" if odd > even else "utf-16-be"
        raise _binary(name)
    if _decoded(data, "utf-8") is not None:
        return "utf-8"
    sample = b"\n".join(line for line in data.split(b"\n") if not line.isascii())[:_SAMPLE]
    if _is_mostly_utf8(sample):
        return "utf-8"  # Damaged UTF-8: decoding it names the line, where another encoding would garble it.
    encoding = _legacy_encoding(sample, name)
    _log.warning("%s is not UTF-8, so it was read as %s; --encoding overrides that", name, encoding)
    return encoding


def _is_mostly_utf8(sample: bytes) -> bool:
    lines = sample.split(b"\n")
    valid_lines = sum(_decoded(line, "utf-8") is not None for line in lines)
    text = sample.decode("utf-8", "replace")
    return 4 * valid_lines >= len(lines) or 3 * text.count("\ufffd") <= _non_ascii(text)


def _legacy_encoding(sample: bytes, name: str) -> str:
    """Statistical detectors go wrong on short files, so one only chooses among readings that look sane."""
    if _looks_latin(sample, "cp1252"):
        return "cp1252"
    sane = [codec for codec in _COMMON_LEADS if _looks_east_asian(sample, codec)]
    if _looks_cyrillic(sample):
        sane.append("cp1251")
    if not sane and _looks_latin(sample, "cp1250"):
        return "cp1250"
    if len(sane) == 1:
        return sane[0]
    if sane:
        from charset_normalizer import from_bytes

        best = from_bytes(sample, cp_isolation=sane).best()
        if best and best.coherence:
            return best.encoding
    choices = " or ".join(sane) if sane else "cp1252, cp1251, shift_jis or gbk"
    raise InputError(f"{name} is not UTF-8 and its encoding is unclear; name it with --encoding, such as {choices}")


def _decoded(data: bytes, encoding: str) -> str | None:
    try:
        # Not final: a sample may end in the middle of a character.
        return codecs.getincrementaldecoder(encoding)().decode(data, final=len(data) != _SAMPLE)
    except UnicodeDecodeError:
        return None


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _looks_latin(sample: bytes, encoding: str) -> bool:
    text = _decoded(sample, encoding)
    return text is not None and 8 * sum(map(len, _NOT_LATIN.findall(text))) < _non_ascii(text)


def _looks_east_asian(sample: bytes, encoding: str) -> bool:
    codes = [letter.encode(encoding) for letter in _decoded(sample, encoding) or "" if not letter.isascii()]
    lowest_trail = 0x40 if encoding in ("cp932", "cp950") else 0xA1
    common = sum(len(c) == 2 and c[0] in _COMMON_LEADS[encoding] and c[1] >= lowest_trail for c in codes)
    return common > 0.9 * len(codes)


def _looks_cyrillic(sample: bytes) -> bool:
    words = [word for word in re.findall(r"[^\W\d_]+", _decoded(sample, "cp1251") or "") if not word.isascii()]
    sane = sum(bool(re.fullmatch(r"[А-ЯЁІЇЄ]?[а-яёіїєґ]*|[А-ЯЁ]{2,5}", word)) for word in words)
    return sane > 0.9 * len(words)
