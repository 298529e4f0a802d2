"""Images for a vision model, and speech to text."""

import base64
from typing import TYPE_CHECKING

from casenote.errors import InputError
from casenote.llm.endpoint import Endpoint, post
from casenote.llm.text import storable
from casenote.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

MAX_AUDIO_BYTES = 25 * 1024 * 1024  # OpenAI's limit for one upload.


def image_url(image: bytes, media_type: str) -> str:
    """An image in the form that `Message.images` holds."""
    return f"data:{media_type};base64,{base64.b64encode(image).decode()}"


def transcribe(audio: bytes, filename: str, *, model: str, settings: Settings | None = None) -> str:
    """The words spoken in `audio`. Servers tell its format from the extension of `filename`."""
    if not audio:
        raise InputError(f"{filename} is empty")
    if len(audio) > MAX_AUDIO_BYTES:
        raise InputError(
            f"{filename} has {len(audio):,} bytes; the limit is {MAX_AUDIO_BYTES:,}, so split or compress it"
        )

    def send(client: "OpenAI") -> str:
        body = post(client.audio.transcriptions.with_raw_response.create, model=model, file=(filename, audio))
        return storable(body["text"]).strip()

    settings = settings or Settings.read()
    # The main provider's key must not go to another server.
    key = settings.audio_key or ("none" if settings.audio_url else None)
    return Endpoint(settings, settings.audio_url, key).request(model, send)
