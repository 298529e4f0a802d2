"""Images, audio and video, through a vision model and a transcription endpoint."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from casenote.agent.tools import video
from casenote.agent.tools.excerpt import excerpt, passages
from casenote.agent.tools.tool import Tool
from casenote.agent.tools.workspace import Workspace
from casenote.errors import InputError, ModelError
from casenote.llm import Message, Model, call_model, image_url, transcribe
from casenote.settings import Settings

MAX_IMAGE_BYTES = 20_000_000
MAX_TRANSCRIPT_CHARS = 4_000
IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def media_tools(
    workspace: Workspace, vision: Model | None, audio_model: str | None, settings: Settings, max_chars: int
) -> list[Tool]:
    def words(audio: bytes, name: str) -> str:
        return transcribe(audio, name, model=str(audio_model), settings=settings) or "(no speech)"

    def transcribe_audio(path: str, query: str = "", page: int = 1) -> str:
        """Get the words spoken in an audio file."""
        return excerpt(words(workspace.read(path), Path(path).name), query, page, max_chars)

    tools = [Tool.from_function(transcribe_audio)] if audio_model else []
    if vision is None:
        return tools

    def ask(prompt: str, images: Sequence[str]) -> str:
        return call_model(vision, [Message("user", prompt, images=tuple(images))]).text

    def view_image(path: str, question: str = "Describe this image.") -> str:
        """Ask about an image file."""
        image = workspace.read(path)
        if len(image) > MAX_IMAGE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_IMAGE_BYTES:,} bytes.")
        return ask(question, [image_url(image, _image_type(image, path))])

    def view_video(path: str, question: str = "Describe this video.") -> str:
        """Ask about a video file."""
        data = workspace.read(path)
        frames = video.sample_frames(data, path)
        try:
            sound = video.sound_track(data, path) if audio_model else None
            speech = passages(words(sound, "sound.wav"), question, MAX_TRANSCRIPT_CHARS) if sound else "(none)"
        except (InputError, ModelError) as error:  # The frames alone may hold the answer.
            speech = f"(failed: {error})"
        times = ", ".join(f"{seconds:.1f}" for seconds, _ in frames)
        prompt = f"The images are a video's frames at {times} seconds.\nTranscript: {speech}\n\n{question}"
        answer = ask(prompt, [image_url(jpeg, "image/jpeg") for _, jpeg in frames])
        return f"{answer}\n\nTranscript: {speech}"

    tools.append(Tool.from_function(view_image))
    if find_spec("av") and find_spec("PIL"):
        tools.append(Tool.from_function(view_video))
    return tools


def _image_type(image: bytes, name: str) -> str:
    if image.startswith(b"RIFF") and image[8:12] == b"WEBP":
        return "image/webp"
    for magic, media_type in IMAGE_TYPES.items():
        if image.startswith(magic):
            return media_type
    raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
