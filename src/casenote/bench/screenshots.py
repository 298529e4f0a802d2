"""Whether screenshots with no caption come first for a question about their text. The wording is model-written."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import product

from casenote.embedding.loading import EmbedderChoice
from casenote.errors import missing_extra
from casenote.memory import Memory

# Each list is crossed with its neighbour, so every screenshot shares half of its subject with several others.
_SERVICES = ("billing", "checkout", "inventory", "mailer", "gateway", "scheduler")
_FAULTS = (
    ("ConnectionRefusedError: could not reach the database on port {n}", "could not connect to its database"),
    ("PermissionError: access denied for /var/log/app{n}.log", "was denied access to a log"),
    ("TimeoutError: request took longer than {n} ms", "had a request time out"),
    ("MemoryError: failed to allocate {n} MB", "ran out of memory"),
    ("SSLError: certificate expired {n} hours ago", "had an expired certificate"),
    ("OSError: no space left on device sda{n}", "ran out of disk space"),
)
_SHOPS = (
    "Harbour Market",
    "Maple Corner Store",
    "Northgate Supplies",
    "Sunrise Depot",
    "Old Mill Traders",
    "Pinewood Outlet",
)
_GOODS = ("Garden hose", "Olive oil", "Printer paper", "Desk lamp", "Coffee beans", "Bicycle pump")
_SUNDRIES = ("Batteries", "Dish soap", "Tape", "Sparkling water", "Chewing gum", "Carrier bag", "Matches")
_REGIONS = ("Nordics", "Brazil", "Japan", "Canada", "Iberia", "Australia")
_TOPICS = (
    ("Hiring plan", "{n} engineers join by June", "How many people are we hiring in {}?"),
    ("Customer churn", "Cancellations fell to {n} a month", "What did the slide say about churn in {}?"),
    ("Marketing budget", "{n} thousand for campaigns", "How much can {} spend on marketing?"),
    ("Warehouse move", "{n} pallets ship in March", "When does the {} warehouse move?"),
    ("Security audit", "{n} findings remain open", "What came out of the audit for {}?"),
    ("Price changes", "Plans go up by {n} cents", "Are prices rising in {}?"),
)


@dataclass(frozen=True, slots=True)
class Screenshot:
    kind: str
    lines: tuple[str, ...]
    question: str


@dataclass(frozen=True, slots=True)
class ScreenshotRun:
    """`first` and `total` count by kind."""

    first: dict[str, int]
    total: dict[str, int]
    seconds_per_image: float


def measure(
    count: int, embedder: EmbedderChoice | None = None, progress: Callable[[int, int], object] | None = None
) -> ScreenshotRun:
    chance = random.Random(0)
    shots = chance.sample(list(_screenshots(chance)), count)
    first = dict.fromkeys(sorted({shot.kind for shot in shots}), 0)
    with Memory(":memory:", embedder=embedder) as memory:
        started, ids = time.process_time(), []
        for shot in shots:
            ids.append(memory.add("", image=draw(shot, chance)).id)
            if progress:
                progress(len(ids), count)
        seconds = (time.process_time() - started) / count
        for shot, note_id in zip(shots, ids, strict=True):
            first[shot.kind] += [hit.note.id for hit in memory.search(shot.question, 1)] == [note_id]
    return ScreenshotRun(first, {kind: sum(shot.kind == kind for shot in shots) for kind in first}, round(seconds, 2))


def draw(shot: Screenshot, chance: random.Random) -> bytes:
    """A dark terminal, a tilted and blurred receipt, or a coloured slide."""
    try:
        from PIL import Image, ImageDraw, ImageFilter, ImageFont
    except ImportError:
        raise missing_extra("This benchmark", "images") from None
    size, paper, ink, points = {
        "error": ((900, 260), "#1e1e1e", "#e0e0e0", chance.randint(13, 17)),
        "receipt": ((380, 420), "#f4f1e8", "#444444", chance.randint(15, 19)),
        "slide": ((960, 540), chance.choice(("#16324f", "#5b2a86", "#0b6e4f")), "white", chance.randint(26, 34)),
    }[shot.kind]
    image = Image.new("RGB", size, paper)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(points)
    for row, line in enumerate(shot.lines):
        left, _, right = line.partition("\t")
        pen.text((24, 24 + row * points * 1.8), left, ink, font)
        pen.text((size[0] - 24, 24 + row * points * 1.8), right, ink, font, anchor="ra")
    saved = BytesIO()
    if shot.kind == "receipt":
        image = image.rotate(chance.uniform(-2, 2), Image.Resampling.BICUBIC, fillcolor=paper)
        image.filter(ImageFilter.GaussianBlur(0.6)).save(saved, "JPEG", quality=60)
    else:
        image.save(saved, "PNG")
    return saved.getvalue()


def _screenshots(chance: random.Random) -> Iterator[Screenshot]:
    for service, (error, asked) in product(_SERVICES, _FAULTS):
        place = f'File "/srv/{service}/main.py", line {chance.randint(10, 400)}, in run'
        lines = (
            f"$ systemctl start {service}",
            "Traceback (most recent call last):",
            place,
            error.format(n=chance.randint(2, 9999)),
        )
        yield Screenshot("error", lines, f"Which error did we get when the {service} service {asked}?")
    for shop, good in product(_SHOPS, _GOODS):
        prices = {item: chance.randint(99, 4999) / 100 for item in (good, *chance.sample(_SUNDRIES, 3))}
        rows = (f"{item}\t{price:.2f}" for item, price in {**prices, "TOTAL": sum(prices.values())}.items())
        listed = (shop.upper(), f"2026-03-{chance.randint(10, 28)} 14:{chance.randint(10, 59)}", *rows, "Thank you")
        yield Screenshot("receipt", listed, f"How much did I pay for the {good.lower()} at {shop}?")
    for region, (title, point, question) in product(_REGIONS, _TOPICS):
        points = (f"{title}: {region}", f"- {point.format(n=chance.randint(11, 95))}", "- Next review in the autumn")
        yield Screenshot("slide", points, question.format(region))
