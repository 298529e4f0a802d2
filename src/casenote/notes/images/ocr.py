"""The text in a picture, by RapidOCR. Its models come in its package, so nothing is downloaded."""

import logging
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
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
            result = _engine()(_flattened(picture.data))
    except Exception as error:  # noqa: BLE001 - Decoders raise errors of every kind, and the picture is still kept.
        _log.warning("no text could be read in %s (%.120s)", picture.image.name or "an image", error)
        return ""
    return "" if result.txts is None else _lines(result.boxes, result.txts)[:_MAX_CHARS]


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    # By default a small screenshot is enlarged several times over, which costs time and reads no better.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_side_len": 320})


def _flattened(data: bytes) -> Any:
    """Upright, on white, and no larger than the models need."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    opened = Pillow.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    # A long screenshot keeps its width, or its letters would vanish.
    opened.thumbnail((_LONGEST_SIDE, 4 * _LONGEST_SIDE) if opened.height > 3 * opened.width else (_LONGEST_SIDE,) * 2)
    upright = ImageOps.exif_transpose(opened).convert("RGBA")
    return Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _lines(boxes: Any, texts: Sequence[str]) -> str:
    """Pieces at one height make one line, as an item and its price do."""
    lines: list[list[tuple[float, str]]] = []
    bottom = -1.0
    for box, text in sorted(zip(boxes, texts, strict=True), key=lambda piece: piece[0][:, 1].mean()):
        if box[:, 1].mean() > bottom:
            lines.append([])
            bottom = box[:, 1].mean() + (box[:, 1].max() - box[:, 1].min()) * 0.4
        lines[-1].append((box[:, 0].min(), text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for line in lines)
