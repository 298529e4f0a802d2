"""What a caller gives as an image, checked. Only `with_files_read` opens a path, and nothing opens a URL."""

import base64
import binascii
import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from casenote.errors import InputError
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    MAX_IMAGE_BYTES,
    MAX_IMAGE_PIXELS,
    MAX_IMAGES,
    MAX_NAME_CHARS,
    check_optional,
    check_text,
)
from casenote.records.images import Image, is_remote
from casenote.times import parse_time

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
_WEBP_EXIF = re.compile(rb"EXIF.{4}(?=II\*|MM\0)", re.DOTALL)
_MAX_URL_CHARS = MAX_IMAGE_BYTES * 14 // 10  # base64, with line breaks


@dataclass(frozen=True, slots=True)
class Picture:
    """An image on its way into the store. A remote one has no `data`."""

    image: Image
    data: bytes = b""


def check_pictures(given: object) -> tuple[Picture, ...]:
    """From bytes, a `data:` URL or a remote URL, or a list of these."""
    listed = _listed(given)
    if len(listed) > MAX_IMAGES:
        raise InputError(f"a note has {len(listed):,} images; the limit is {MAX_IMAGES}")
    pictures = map(_picture, listed)
    return tuple({picture.image.id or picture.image.url: picture for picture in pictures}.values())


def usable(urls: Iterable[str], warn: Callable[[str], object]) -> list[str]:
    """Those that can be stored. A message is worth keeping even if its image is not."""
    kept: list[str] = []
    for url in urls:
        try:
            check_pictures([url] if len(kept) < MAX_IMAGES else [*kept, url])
            kept.append(url)
        except InputError as error:
            warn(f"{error}; its message was kept without it")
    return kept


def with_files_read(fields: Any) -> Any:
    """A note's fields, with each path under "image" replaced by what the file holds."""
    if not names_a_file(fields):
        return fields
    return {**fields, "image": [_from_file(Path(one)) if _is_path(one) else one for one in _listed(fields["image"])]}


def names_a_file(fields: object) -> bool:
    return isinstance(fields, Mapping) and any(map(_is_path, _listed(fields.get("image"))))


def read_picture(data: bytes, name: str) -> Picture:
    """Its content tells its type, whatever it is called. `name` is for errors."""
    import imagesize

    if len(data) > MAX_IMAGE_BYTES:
        raise _too_large(name)
    media_type = next((kind for kind, signature in _SIGNATURES.items() if signature.match(data)), None)
    if media_type is None:
        raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image; save it as one")
    width, height = imagesize.get(BytesIO(data))
    if width <= 0 or height <= 0:
        raise InputError(f"{name} is a damaged image; save or download it again")
    if width * height > MAX_IMAGE_PIXELS:
        raise InputError(f"{name} has {width:,} by {height:,} pixels; the limit is {MAX_IMAGE_PIXELS:,} in all")
    return Picture(Image(hashlib.sha256(data).hexdigest(), media_type, width, height, taken=_taken(data)), data)


def data_url(media_type: str | None, data: bytes, name: str = "") -> str:
    named = f";name={quote(name, safe='', errors='replace')}" if name else ""
    return f"data:{media_type}{named};base64,{base64.b64encode(data).decode()}"


def file_url(data: bytes, described: str, name: str) -> str:
    """A checked image as a `data:` URL that keeps its file's name."""
    return data_url(read_picture(data, described).image.media_type, data, name)


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None or given == "" else [given]


def _is_path(given: object) -> bool:
    return isinstance(given, os.PathLike) or (isinstance(given, str) and not (is_remote(given) or _is_data(given)))


def _is_data(given: object) -> bool:
    return isinstance(given, str) and given[:5].lower() == "data:"


def _from_file(path: Path) -> str:
    try:
        if not (path := Path(os.path.expanduser(path))).is_file():  # noqa: PTH111 - Path raises on "~a.png"
            raise InputError(f"the image {str(path)!r:.200} is not a file, an http or https URL, or a data: URL")
        with path.open("rb") as file:
            return file_url(file.read(MAX_IMAGE_BYTES + 1), str(path), path.name)
    except OSError as error:
        raise InputError(f"cannot read the image {str(path)!r:.200}: {error.strerror}") from None


def _picture(given: Any) -> Picture:
    if isinstance(given, bytes | bytearray | memoryview):
        return read_picture(bytes(given), "the image")
    if is_remote(given):
        url = check_text(given, "an image's URL", MAX_CONTEXT_CHARS)
        path = re.split(r"[?#]", url)[0].split("/")[3:]
        return Picture(Image(url=url, name=_name(path[-1] if path else "")))
    if not _is_data(given):
        shown = f"{given!r:.60}" if isinstance(given, str) else type(given).__name__
        raise InputError(f"an image must be bytes, a data: URL or an http or https URL here, not {shown}")
    if len(given) > _MAX_URL_CHARS:
        raise _too_large("the image")
    heading, _, encoded = given.partition(",")
    try:
        picture = read_picture(base64.b64decode(encoded + "==", altchars=b"-_"), "the image")
    except InputError:
        raise
    except (binascii.Error, ValueError):
        raise InputError("an image's data: URL must hold base64") from None
    return replace(picture, image=replace(picture.image, name=_name(heading.partition(";name=")[2].partition(";")[0])))


def _name(quoted: str) -> str | None:
    return check_optional(unquote(quoted)[:MAX_NAME_CHARS].replace("\0", ""), "an image's name")


def _taken(data: bytes) -> datetime | None:
    if b"Exif" not in data[:100_000] and b"eXIf" not in data and b"EXIF" not in data:
        return None
    import exifread

    if data.startswith(b"RIFF") and (chunk := _WEBP_EXIF.search(data)):
        data = data[chunk.end() :]  # exifread expects a prefix that WebP's standard does not have.
    logging.getLogger("exifread").setLevel(logging.ERROR)
    with suppress(Exception):  # Cameras write every kind of damaged tag, and none spoils the picture.
        tags = exifread.process_file(BytesIO(data), details=False, extract_thumbnail=False)
        written = tags.get("EXIF DateTimeOriginal") or tags.get("Image DateTimeOriginal") or tags["Image DateTime"]
        return parse_time(str(written).replace(":", "-", 2) + str(tags.get("EXIF OffsetTimeOriginal", "")).strip(" :"))
    return None


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is larger than the limit of {MAX_IMAGE_BYTES:,} bytes; save a smaller copy")
