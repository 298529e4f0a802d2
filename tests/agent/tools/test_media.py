import base64
import io
import wave

import numpy
import pytest
from support.openai_server import Answer, OpenAIServer

from casenote.agent.tools import ToolResult
from casenote.testing import ScriptedModel


@pytest.fixture
def film(tmp_path, call):
    """Two seconds that fade from black to white, with a sound track."""
    av = pytest.importorskip("av", reason="the video extra is not installed")
    with av.open(str(tmp_path / "work/a.mp4"), "w") as container:
        pictures = container.add_stream("mpeg4", rate=10, width=32, height=32)
        sound = container.add_stream("aac", rate=16_000, layout="mono")
        for step in range(20):
            pixels = numpy.full((32, 32, 3), step * 13, numpy.uint8)
            container.mux(pictures.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        silence = av.AudioFrame.from_ndarray(numpy.zeros((1, 32_000), numpy.float32), "fltp", "mono")
        silence.sample_rate = 16_000
        container.mux([*pictures.encode(), *sound.encode(silence), *sound.encode()])
    return {"path": "a.mp4"}


@pytest.fixture
def endpoint(monkeypatch):
    with OpenAIServer() as server:
        monkeypatch.setenv("CASENOTE_AUDIO_BASE_URL", server.url)
        monkeypatch.setenv("CASENOTE_AUDIO_MODEL", "ears")
        yield server


def test_an_image_goes_to_the_vision_model(call, tmp_path):
    (tmp_path / "work/a.jpg").write_bytes(b"\x89PNG..")
    (tmp_path / "work/b.png").write_text("text")
    model = ScriptedModel(["A cat."])
    assert call("view_image", {"path": "a.jpg", "question": "What?"}, vision_model=model).text == "A cat."
    (message,) = model.calls[0].messages
    assert (message.text, message.images) == ("What?", ("data:image/png;base64,iVBORy4u",))
    assert "not a PNG" in call("view_image", {"path": "b.png"}, vision_model=model).text


def test_audio_goes_to_its_endpoint_without_the_main_key(call, tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "main-key")
    (tmp_path / "work/a.mp3").write_bytes(b"sound")
    endpoint.replies.append("Hello there.")
    assert call("transcribe_audio", {"path": "a.mp3"}) == ToolResult("Hello there.")
    assert endpoint.requests[0].body == {"model": "ears", "file": ("a.mp3", b"sound")}
    assert "main-key" not in str(endpoint.requests[0].headers)


def test_a_video_becomes_spaced_frames_and_a_transcript(call, film, endpoint):
    from PIL import Image

    endpoint.replies.append("Let there be light.")
    model = ScriptedModel(["It brightens."])
    assert call("view_video", film, vision_model=model).text.startswith("It brightens.")
    (message,) = model.calls[0].messages
    images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in message.images]
    shades = [image.getpixel((9, 9))[0] for image in images]
    assert len(set(shades)) == 8 and shades == sorted(shades) and shades[0] < 30 < 220 < shades[-1]
    assert "Let there be light." in message.text
    with wave.open(io.BytesIO(endpoint.requests[0].body["file"][1])) as sound:
        assert sound.getnframes() / sound.getframerate() == pytest.approx(2, abs=0.2)


def test_frames_are_still_used_when_transcription_fails(call, film, endpoint):
    endpoint.replies.append(Answer(status=400))
    text = call("view_video", film, vision_model=ScriptedModel(["It brightens."])).text
    assert text.startswith("It brightens.") and "(failed:" in text


def test_a_playlist_cannot_name_another_file(call, film, tmp_path):
    (tmp_path / "work/a.mp4").rename(tmp_path / "outside.mp4")
    (tmp_path / "work/a.mp4").write_text("ffconcat version 1.0\nfile outside.mp4\n")
    assert "not a video" in call("view_video", film, vision_model=ScriptedModel(["Seen."])).text
