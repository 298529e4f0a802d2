"""A model routes a stream of requests, and memory learns only whether each choice was right.

The protocol follows StreamBench (Wu et al., 2024), on Banking77 (Casanueva et al., 2020).
"""

import csv
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from pathlib import Path
from statistics import fmean

from casenote.agent.chart import Line, line_chart
from casenote.agent.comparison import paired_interval
from casenote.embedding.base import Embedder, encode
from casenote.errors import InputError
from casenote.llm import Message, Model
from casenote.memory import Memory
from casenote.store.index import Floats

ARMS = NO_MEMORY, BASELINE, CASENOTE, LESSONS = ("none", "baseline", "casenote", "lessons")
USUAL_ARMS = ARMS[:3]
# Each set is easy to confuse. Nothing was fitted or chosen on "report".
_TUNE = """
automatic_top_up cancel_transfer declined_transfer failed_transfer pending_top_up pending_transfer
top_up_by_card_charge top_up_failed top_up_limits top_up_reverted topping_up_by_card transfer_fee_charged
transfer_not_received_by_recipient transfer_timing verify_top_up
"""
_REPORT = """
Refund_not_showing_up card_payment_fee_charged card_payment_not_recognised card_payment_wrong_exchange_rate
cash_withdrawal_charge cash_withdrawal_not_recognised declined_card_payment declined_cash_withdrawal
pending_card_payment pending_cash_withdrawal request_refund reverted_card_payment? transaction_charged_twice
wrong_amount_of_cash_received wrong_exchange_rate_for_cash_withdrawal
"""
INTENTS = {"tune": _TUNE.split(), "report": _REPORT.split()}
THRESHOLD = 0.65  # the baseline's best on the other intents, with a simulated copier
# A case's id differs from run to run, and must not keep a recorded reply from being used again.
CASE_ID = re.compile(r"\[[0-9a-f]{12}\]")

_MAX_REPLY_TOKENS = 40

Request = tuple[str, str]  # its text and its intent
Router = Callable[[str, str], str]  # from the memory's prompt and a request's text to an intent


@dataclass(frozen=True, slots=True)
class Arm:
    """`right` and `shown` have an entry for each request."""

    name: str
    accuracy: float
    right: list[bool]
    shown: list[bool]


@dataclass(frozen=True, slots=True)
class Gain:
    arm: str
    over: str
    gain: float
    low: float
    high: float


def read_requests(data: Path) -> list[Request]:
    """From a CSV file with the columns text and category, or a folder that has one as test.csv."""
    path = data / "test.csv" if data.is_dir() else data
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [(row["text"].strip(), row["category"].strip()) for row in csv.DictReader(file)]
    except (OSError, UnicodeError, csv.Error, KeyError, AttributeError) as error:
        raise InputError(f"{path} must be a UTF-8 CSV file with the columns text and category ({error})") from None


def draw_stream(requests: Sequence[Request], intents: Sequence[str], each: int, seed: int) -> list[Request]:
    chance, stream = random.Random(seed), []
    for intent in intents:
        own = [request for request in requests if request[1] == intent]
        if len(own) < each:
            raise InputError(f"the data has {len(own)} requests of the intent {intent!r}, and {each} are needed")
        stream += chance.sample(own, each)
    chance.shuffle(stream)
    return stream


def model_router(model: Model, intents: Sequence[str]) -> Router:
    """What never changes comes first, so that a server can keep it cached. A reply with no intent is a wrong one."""
    system = f"Route the customer's request to one intent.\nIntents: {', '.join(intents)}\n"
    system += 'Reply with JSON: {"intent":"..."}'
    choice = {"intent": {"type": "string", "enum": list(intents)}}
    schema = {"type": "object", "properties": choice, "required": ["intent"], "additionalProperties": False}

    def route(memory: str, text: str) -> str:
        messages = [Message("system", system), Message("user", f"{memory}\n\nRequest: {text}".lstrip())]
        reply = model.complete(messages, schema=schema, max_tokens=_MAX_REPLY_TOKENS)
        return next((intent for intent in intents if f'"{intent}"' in reply.text), "")

    return route


def run_arm(
    name: str,
    stream: Sequence[Request],
    route: Router,
    embedder: Embedder,
    threshold: float,
    teacher: Model,
    done: Callable[[], object],
) -> Arm:
    """In the arm with lessons, `teacher` writes them."""
    steps = {
        NO_MEMORY: (("", route("", text) == intent) for text, intent in stream),
        BASELINE: _with_nearest_success(stream, route, embedder, threshold),
        CASENOTE: _with_casenote(stream, route, embedder, None),
        LESSONS: _with_casenote(stream, route, embedder, teacher),
    }
    right, shown = [], []
    for prompt, was_right in steps[name]:
        right.append(was_right)
        shown.append(bool(prompt))
        done()
    return Arm(name, fmean(right), right, shown)


def gains(arms: Sequence[Arm]) -> list[Gain]:
    found = []
    for earlier, later in combinations(arms, 2):
        differences = [float(b - a) for a, b in zip(earlier.right, later.right, strict=True)]
        found.append(Gain(later.name, earlier.name, fmean(differences), *paired_interval(differences)))
    return found


def curves(arms: Sequence[Arm], model: str) -> str:
    counts = range(1, len(arms[0].right) + 1)
    start = len(counts) // 15  # The mean of the first few swings too far to share a scale with the rest.
    lines = [
        Line(arm.name, counts[start:], [total / n for n, total in enumerate(accumulate(arm.right), 1)][start:])
        for arm in arms
    ]
    return line_chart(lines, title=f"Routing by {model}", x_label="Requests", y_label="Share right so far")


def _with_casenote(
    stream: Sequence[Request], route: Router, embedder: Embedder, teacher: Model | None
) -> Iterator[tuple[str, bool]]:
    with Memory(":memory:", embedder=embedder, llm=teacher) as memory:
        for text, intent in stream:
            recall = memory.recall(text)
            choice = route(recall.prompt, text)
            memory.feedback(recall.id, reward=float(choice == intent), plan=[choice])
            if teacher:
                memory.enrich(workers=1)
            yield recall.prompt, choice == intent


def _with_nearest_success(
    stream: Sequence[Request], route: Router, embedder: Embedder, threshold: float
) -> Iterator[tuple[str, bool]]:
    successes: list[tuple[Floats, str]] = []
    for text, intent in stream:
        vector = encode(embedder, [text])[0].vector
        cosine, example = max(((float(other @ vector), shown) for other, shown in successes), default=(-1.0, ""))
        prompt = example if cosine >= threshold else ""
        if right := route(prompt, text) == intent:
            successes.append((vector, f"Request: {text}\nIntent: {intent}"))
        yield prompt, right
