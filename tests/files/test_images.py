"""Images as memories, through every way in."""

import base64
import io
import json
import random
from datetime import UTC, datetime
from pathlib import Path

import anyio
import pytest
from support.exports import picture
from support.serving import served

from casenote import Client, InputError, Memory
from casenote.limits import MAX_IMAGE_BYTES
from casenote.notes.images import ocr
from casenote.notes.images.pictures import read_picture
from casenote.testing import ScriptedModel

PICTURE = picture(b"the whiteboard")
URL = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"


def exported(memory):
    memory.export(text := io.StringIO())
    return [json.loads(line) for line in text.getvalue().splitlines()]


def stored_pictures(memory):
    return sum(row["type"] == "image" for row in exported(memory))


def test_a_picture_is_stored_once_and_goes_with_its_last_note(memory, write):
    first = memory.add("After planning", image=write("sprint_board.png", PICTURE))
    second = memory.add("The same board", image=PICTURE)
    assert memory.add("The same board", image=URL).id == second.id
    assert memory.add("The same board", image=picture(b"another")).id != second.id
    assert stored_pictures(memory) == 2
    [image] = memory.get(first.id).images
    assert (image.data, image.name, image.media_type, image.width) == (PICTURE, "sprint_board.png", "image/png", 2)
    assert memory.search("sprint", 1)[0].note.id == first.id
    memory.delete(first.id)
    assert memory.get(second.id).images[0].data == PICTURE
    memory.delete(second.id)
    assert stored_pictures(memory) == 1


def test_erased_pictures_leave_no_bytes(tmp_path):
    secret = random.Random(0).randbytes(20_000).replace(b"\0", b"1")
    with Memory(tmp_path / "m.db") as memory:
        note = memory.add("A passport", image=picture(secret))
        memory.update(note.id, image=PICTURE)
        memory.scoped("other").add("The same passport", image=picture(secret))
        memory.undo(memory.history(note.id)[-1].id)
        assert memory.get(note.id).images[0].data == picture(secret)
        memory.delete(note.id)
        memory.scoped("other").delete_scope()
        left = b"".join(path.read_bytes() for path in tmp_path.glob("m.db*"))
    assert not any(secret[at : at + 20] in left for at in range(0, len(secret), 500))


def test_export_and_backup_carry_pictures(memory, tmp_path):
    note = memory.add("The board", image=[PICTURE, "https://example.com/a/wall.jpg?size=2"])
    memory.export(tmp_path / "all.jsonl")
    memory.backup(tmp_path / "copy.db")
    with Memory(tmp_path / "new.db") as new, Memory(tmp_path / "copy.db") as copy:
        new.import_file(tmp_path / "all.jsonl")
        for other in (new, copy):
            stored, remote = other.get(note.id).images
            assert (stored.data, remote.data, remote.url) == (PICTURE, None, "https://example.com/a/wall.jpg?size=2")
    rows = exported(memory)
    next(row for row in rows if row["type"] == "image")["data"] = base64.b64encode(b"<svg onload='x()'/>").decode()
    with pytest.raises(InputError, match="not a PNG"):
        memory.import_bytes("\n".join(map(json.dumps, rows)).encode())


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not a PNG"),
        ("data:image/png;base64,PGh0bWw+", "not a PNG"),
        (PICTURE[:12], "damaged"),
        (picture(size=(9_000, 9_000)), "pixels"),
        (PICTURE + bytes(MAX_IMAGE_BYTES), "limit of 20,000,000 bytes"),
        ("gone.png", "not a file"),
        (7, "must be bytes"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_no_picture_is_refused(memory, image, message):
    with pytest.raises(InputError, match=message):
        memory.add("A caption", image=image)
    assert memory.count() == 0


def test_images_in_messages(memory, write, caplog):
    def showing(url, *words):
        return {"role": "user", "content": [*words, {"type": "image_url", "image_url": {"url": url}}]}

    path = str(write("private.png", picture(b"private")))
    messages = [showing(URL), showing("https://example.com/cat.png", "thanks"), showing(path, "What is in this file?")]
    notes = [memory.get(note.id) for note in memory.add_messages(messages)]
    assert [(note.text, [image.url for image in note.images]) for note in notes] == [
        ("[image]", [URL]),
        ("thanks", ["https://example.com/cat.png"]),
        ("What is in this file?", []),
    ]
    assert "kept without it" in caplog.text
    assert memory.add_messages(messages) == []


@pytest.mark.one_database
def test_a_photo_is_found_by_its_date_and_its_text(write, monkeypatch):
    pytest.importorskip("rapidocr")
    from PIL import Image, ImageDraw, ImageFont

    photo, exif, saved = Image.new("RGB", (480, 120), "white"), Image.Exif(), io.BytesIO()
    ImageDraw.Draw(photo).text((20, 40), "Boiler serial KX 4471", "black", ImageFont.load_default(32))
    exif.get_ifd(0x8769)[0x9003] = "2024:05:03 09:30:00"
    photo.save(saved, "JPEG", exif=exif)
    monkeypatch.delenv("CASENOTE_OCR")
    with Memory(":memory:") as memory:
        memory.add_many(["The boiler is in the loft", "We met in the spring"])
        assert memory.import_file(write("a/IMG_1.jpg", saved.getvalue())).new_notes == 1
        assert memory.import_file(write("b/IMG_1.jpg", saved.getvalue())).new_notes == 0
        for query in ("What is the boiler's serial number?", "photo from May 2024"):
            note = memory.search(query, 1)[0].note
            assert (note.text, note.time) == ("IMG_1.jpg", datetime(2024, 5, 3, 9, 30, tzinfo=UTC))
        assert "KX 4471" in memory.recall("What is the boiler's serial number?").prompt


def test_a_vision_model_describes_each_picture_once(db, monkeypatch):
    with Memory(db) as memory:
        earlier = memory.add("From the trip", image=PICTURE)
    vision = ScriptedModel([{"description": "A lighthouse on a cliff"}])
    monkeypatch.setenv("CASENOTE_VISION_MODEL", "seeing")
    monkeypatch.setattr("casenote.notes.images.job.resolve_model", lambda name, settings: vision)
    with Memory(db, llm=ScriptedModel(lambda messages: {})) as memory:
        later = memory.add("The same view", image=PICTURE)
        memory.add("A note about cooking")
        memory.enrich(workers=1)
        assert [call.messages[-1].images for call in vision.calls] == [(URL,)]
        assert {hit.note.id for hit in memory.search("lighthouse", 2)} == {earlier.id, later.id}
        assert memory.get(earlier.id).text == "From the trip"


@pytest.mark.one_database
def test_rest_mcp_and_the_client_return_pictures_and_open_no_path(memory, write):
    import httpx2
    import mcp

    path = write("board.png", PICTURE)
    with served(memory) as url, Client(url) as client, httpx2.Client(base_url=url, trust_env=False) as http:
        note = client.add("The board", image=path)
        assert client.get(note.id).images[0].data == PICTURE
        assert (
            http.post("/v1/notes", json={"text": "Again", "image": URL}).json()["images"][0]["id"] == note.images[0].id
        )
        assert http.get(f"/v1/notes/{note.id}").json()["images"][0]["url"] == URL
        raw = http.get(f"/v1/images/{note.id}")
        assert (raw.content, raw.headers["content-type"]) == (PICTURE, "image/png")
        assert http.get(f"/v1/images/{note.id}?index=1").status_code == 404
        named = {"text": "Read this for me", "image": str(path)}
        calls = [("notes", named), ("call/add", named), ("call/add_many", {"items": [named]})]
        statuses = [http.post(f"/v1/{route}", json=body).status_code for route, body in calls]
        assert statuses == [422] * 3

        async def over_mcp():
            async with mcp.Client(f"{url}/mcp") as session:
                return await session.call_tool("get", {"id": note.id}), await session.call_tool("remember", named)

        got, refused = anyio.run(over_mcp)
        assert (base64.b64decode(got.content[1].data), got.content[1].mime_type) == (PICTURE, "image/png")
        assert refused.is_error and got.structured_content["note"]["images"] == ["board.png"]
    assert memory.count() == 2


@pytest.mark.one_database
def test_the_commands(cli, write, tmp_path):
    note_id = cli("add", "The board", "--image", write("board.png", PICTURE)).stdout.strip()
    shown = cli("show", note_id, "--save-images", tmp_path)
    assert "image: image/png, 2 by 2" in shown.stdout
    assert Path(shown.stderr.removeprefix("Saved ").strip()).read_bytes() == PICTURE


@pytest.mark.parametrize("kind", ["light on clear", "16 bits", "long"])
def test_text_is_read_in_unusual_pictures(kind, monkeypatch):
    pytest.importorskip("rapidocr")
    from PIL import Image, ImageDraw, ImageFont

    monkeypatch.setattr(ocr, "_LONGEST_SIDE", 400)
    monkeypatch.setattr(ocr, "_OVERLAP", 80)
    mode, paper, ink, height = {
        "light on clear": ("RGBA", (0, 0, 0, 0), "white", 320),
        "16 bits": ("I", 60_000, 5_000, 320),
        "long": ("RGB", "white", "black", 1_000),
    }[kind]
    image, saved, tops = Image.new(mode, (320, height)), io.BytesIO(), range(40, height, 330)
    image.paste(paper, (0, 0, *image.size))
    for top in tops:
        letters = Image.new("L", image.size)
        ImageDraw.Draw(letters).text((20, top), f"Invoice {top}", 255, ImageFont.load_default(24))
        image.paste(ink, mask=letters.point(lambda value: 255 * (value > 100)))
    (image.convert("I;16") if mode == "I" else image).save(saved, "PNG")
    assert ocr._text_in(read_picture(saved.getvalue(), "")).splitlines() == [f"Invoice {top}" for top in tops]


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_the_date_of_a_picture_that_is_no_jpeg(memory, kind):
    pillow = pytest.importorskip("PIL.Image")
    exif, saved = pillow.Exif(), io.BytesIO()
    exif.get_ifd(0x8769)[0x9003] = "2024:05:03 09:30:00"
    pillow.new("RGB", (8, 8)).save(saved, kind, exif=exif.tobytes())
    assert memory.add("The shed", image=saved.getvalue()).time == datetime(2024, 5, 3, 9, 30, tzinfo=UTC)
