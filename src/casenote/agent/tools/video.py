"""A video's frames and sound."""

import wave
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from casenote.errors import InputError

FRAMES = 8
FRAME_PIXELS = 768
SAMPLE_RATE = 16_000
MAX_SOUND_SECONDS = 780  # As WAV, this just fits in one upload.
# No playlist formats: they make FFmpeg open the files and URLs that they name.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,flv,ogg,asf,gif"


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Any]:
    import av

    try:
        with av.open(BytesIO(data), "r", container_options={"format_whitelist": CONTAINERS}) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{name} is not a video that can be read ({error.strerror}).") from None


def sample_frames(data: bytes, name: str) -> list[tuple[float, bytes]]:
    """Evenly spaced frames, each as its time in seconds and a JPEG."""
    with _opened(data, name) as container:
        if not container.streams.video:
            raise InputError(f"{name} holds no pictures.")
        stream = container.streams.video[0]
        # Counted, since recordings from browsers state no duration.
        total = sum(1 for packet in container.demux(stream) if packet.size)
    wanted = {total * (2 * step + 1) // (2 * FRAMES) for step in range(FRAMES)}
    with _opened(data, name) as container:
        container.streams.video[0].thread_type = "AUTO"
        frames = [
            (frame.time or 0.0, _jpeg(frame))
            for index, frame in enumerate(container.decode(video=0))
            if index in wanted
        ]
    if not frames:
        raise InputError(f"{name} holds no pictures.")
    return frames


def _jpeg(frame: Any) -> bytes:
    image = frame.to_image().rotate(frame.rotation, expand=True)
    image.thumbnail((FRAME_PIXELS, FRAME_PIXELS))
    buffer = BytesIO()
    image.save(buffer, "JPEG")
    return buffer.getvalue()


def sound_track(data: bytes, name: str) -> bytes | None:
    """The sound as a mono WAV, or None for a silent film."""
    import av

    resampler = av.AudioResampler(format="s16", layout="mono", rate=SAMPLE_RATE)
    buffer = BytesIO()
    with _opened(data, name) as container:
        if not container.streams.audio:
            return None
        with wave.open(buffer, "wb") as sound:
            sound.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for frame in container.decode(audio=0):
                for block in resampler.resample(frame):
                    sound.writeframes(block.to_ndarray().tobytes())
                if sound.getnframes() > MAX_SOUND_SECONDS * SAMPLE_RATE:
                    raise InputError(f"the sound is longer than {MAX_SOUND_SECONDS // 60} minutes")
    return buffer.getvalue()
