"""The images of a note."""

import base64
import os
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self

from casenote.errors import InputError
from casenote.limits import MAX_CONTEXT_CHARS, MAX_TEXT_CHARS, check_count, check_optional
from casenote.times import parse_time

# Nothing else is stored or served: SVG and HTML can carry scripts.
MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
NO_CAPTION = "[image]"

ImageInput = str | bytes | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Image:
    """A stored picture, whose `id` is its SHA-256, or else only the `url` of a remote one, which is never fetched.

    In a note from `get`, a stored picture's `url` is a `data:` URL that holds it, and `data` gives its bytes.
    `taken` is its EXIF date, `text` is what OCR read in it, and `description` is a vision model's.
    """

    id: str | None = None
    media_type: str | None = None
    width: int | None = None
    height: int | None = None
    name: str | None = None
    taken: datetime | None = None
    text: str | None = None
    description: str | None = None
    url: str | None = field(default=None, repr=False, compare=False)

    @property
    def data(self) -> bytes | None:
        return base64.b64decode(self.url.partition(",")[2]) if self.id and self.url else None

    @property
    def words(self) -> str:
        """All that it is found by."""
        date = f"taken {self.taken.day} {self.taken:%B %Y}" if self.taken else None
        about = ", ".join(filter(None, (self.name, date, self.description)))
        return "\n".join(filter(None, (about and f"[image: {about}]", self.text)))

    def to_json(self) -> dict[str, Any]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        values["taken"] = self.taken and self.taken.isoformat()
        return {name: value for name, value in values.items() if value}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**{name: datetime.fromisoformat(one) if name == "taken" else one for name, one in values.items()})  # type: ignore[arg-type]


def is_remote(url: object) -> bool:
    return isinstance(url, str) and url[:8].lower().startswith(("http://", "https://"))


def check_exported(value: Any, name: str) -> tuple[Image, ...]:
    if not isinstance(value or [], list) or not all(isinstance(one, dict) for one in value or ()):
        raise InputError(f"{name} must be as export writes them")
    return tuple(map(_exported, value or ()))


def _exported(one: dict[str, Any]) -> Image:
    is_stored = one.get("id") and one.get("media_type") in MEDIA_TYPES and not one.get("url")
    if not (is_stored or (is_remote(one.get("url")) and not one.get("id"))):
        raise InputError("an image must be a stored PNG, JPEG, GIF or WebP, or have an http or https URL")
    limits = {"text": MAX_TEXT_CHARS} | dict.fromkeys(
        ("id", "media_type", "name", "description", "url"), MAX_CONTEXT_CHARS
    )
    values: dict[str, Any] = {
        key: check_optional(one.get(key), f"an image's {key}", most) for key, most in limits.items()
    }
    values |= {key: check_count(one[key], f"an image's {key}", most=2**31) for key in ("width", "height") if key in one}
    return Image(**values, taken=parse_time(one["taken"]) if one.get("taken") else None)
