"""The text in a picture, by RapidOCR. Its models come in its package, so nothing is downloaded."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from casenote.context import Context
from casenote.errors import missing_extra
from casenote.notes.images.pictures import Picture
from casenote.records.images import Image
from casenote.store import images

_log = logging.getLogger("casenote")
_lock = threading.Lock()  # One at a time, since a large picture takes hundreds of megabytes.
_LONGEST_SIDE = 2_000
_OVERLAP = 200
_MAX_STRIPS = 8
_MAX_CHARS = 20_000


def read_images(context: Context, pictures: Sequence[Picture]) -> dict[str, Image]:
    """By id, with their words. A picture that the scope has is not read again. No transaction may be open."""
    by_id = {picture.image.id: picture for picture in pictures if picture.image.id}
    if not by_id:
        return {}
    with context.read() as transaction:
        known = images.words(transaction, by_id)
    found = {}
    for image_id, picture in by_id.items():
        text, description = known.get(image_id, (None, None))
        if text is None and context.settings.ocr and _is_installed():
            text = _text_in(picture)
        found[image_id] = replace(picture.image, text=text, description=description)
    return found


def with_words(given: Iterable[Image], seen: Mapping[str, Image]) -> tuple[Image, ...]:
    found = ((image, seen.get(image.id or "", image)) for image in given)
    return tuple(replace(image, text=one.text or None, description=one.description) for image, one in found)


@cache
def _is_installed() -> bool:
    if find_spec("rapidocr") is None:
        _log.warning("%s. Without it, images are found by caption, name and date", missing_extra("OCR", "images"))
        return False
    return True


def _text_in(picture: Picture) -> str:
    try:
        with _lock:
            pieces = list(_pieces(_flattened(picture.data)))
    except Exception as error:  # noqa: BLE001 - Decoders raise errors of every kind, and the picture is still kept.
        _log.warning("no text could be read in %s (%.120s)", picture.image.name or "an image", error)
        return ""
    return _lines(pieces)[:_MAX_CHARS]


def _pieces(image: Any) -> Iterator[tuple[Any, str]]:
    """Each run of text with its box. The engine would shrink a long screenshot, so it gets overlapping strips."""
    for top in range(0, max(image.height - _OVERLAP, 1), _LONGEST_SIDE - _OVERLAP):
        bottom = min(top + _LONGEST_SIDE, image.height)
        result = _engine()(image.crop((0, top, image.width, bottom)))
        start, end = top + _OVERLAP / 2 * (top > 0), bottom - _OVERLAP / 2 * (bottom < image.height)
        for box, text in zip(result.boxes, result.txts, strict=True) if result.txts else ():
            if start <= top + box[:, 1].mean() < end:
                yield box + (0, top), text


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    # By default a small screenshot is enlarged several times over, which costs time and reads no better.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_side_len": 320})


def _flattened(data: bytes) -> Any:
    """Upright, opaque, and no larger than the models need."""
    from PIL import Image as Pillow
    from PIL import ImageOps, ImageStat

    image: Any = Pillow.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    if image.mode.startswith("I"):  # Converting 16 bits to 8 would clip them.
        image = image.point(lambda value: value / 256).convert("L")
    # A long screenshot keeps its width, or its letters would vanish.
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE * (_MAX_STRIPS if image.height > 3 * image.width else 1)))
    image = ImageOps.exif_transpose(image).convert("RGBA")
    drawn = ImageStat.Stat(image.convert("L"), image.getchannel("A").point(lambda alpha: alpha // 128))
    paper = "black" if drawn.count[0] and drawn.mean[0] > 160 else "white"  # Light letters were made for a dark page.
    return Pillow.alpha_composite(Pillow.new("RGBA", image.size, paper), image).convert("RGB")


def _lines(pieces: Iterable[tuple[Any, str]]) -> str:
    """Pieces at one height make one line, as an item and its price do."""
    lines: list[list[tuple[float, str]]] = []
    bottom = -1.0
    for box, text in sorted(pieces, key=lambda piece: piece[0][:, 1].mean()):
        if box[:, 1].mean() > bottom:
            lines.append([])
            bottom = box[:, 1].mean() + (box[:, 1].max() - box[:, 1].min()) * 0.4
        lines[-1].append((box[:, 0].min(), text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for line in lines)
