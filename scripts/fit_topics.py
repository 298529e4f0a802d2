"""Fit the networks that tag queries and turns with topics: `python scripts/fit_topics.py default|multilingual`.

It needs PyTorch, which casenote itself does not. A model wrote and labelled `topic_data/`. There, `## topic` opens a
block, `?` lists requests that need the topic, `=` is a turn that tells of it, and `~` a look-alike that does not.
`[topic:words]` marks the words that tell. A `~` line without marks also serves as a request that needs no topic.
"""

import random
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import statement_examples
import torch
from fit_statements import descend, parameters
from torch.nn import functional as F

from casenote.embedding.base import Encoding, encode
from casenote.embedding.loading import load_embedder
from casenote.search import topics
from casenote.search.terms import fold
from casenote.search.word_match import content_positions

HIDDEN, EPOCHS, BATCH = 128, 6, 128
SCALE = 14  # Unit vectors are too quiet for the usual initial weights.
SHORT = 45  # characters
NONE = "none"
MARK = re.compile(r"\[(\w+):([^]]*)]")
# The statements' slots that are topics too, where their names differ.
SLOTS = {
    "pronouns": "gender", "medicine": "medication", "faith": "religion", "status": "partner",
    "drinking": "alcohol", "subject": "studies", "exercise": "sport", "gym": "sport", "waking": "sleep",
    "weight": "body", "spending": "budget", "reading": "books", "workplace": "hours", "team": "colleagues",
    "address": "name", "pet": None,
}  # fmt: skip


@dataclass(frozen=True)
class Examples:
    names: list[str]
    requests: list[tuple[str, str]]  # each with its topic
    turns: list[str]  # with their marks


def read_examples(chance: random.Random, *, varied: bool = True) -> Examples:
    names, requests, turns = [], [], []
    for path in sorted((Path(__file__).parent / "topic_data").glob("*.txt")):
        for mark, _, text in (line.partition(" ") for line in path.read_text("utf-8").splitlines()):
            if mark == "##":
                names.append(text)
            elif mark == "?":
                requests += [(request, names[-1]) for request in text.split(" | ")]
            elif mark:
                turns.append(text)
                requests += [(text, NONE)] * (mark == "~" and "[" not in text)
    chatter = []
    for one in statement_examples.read_examples(1):
        topic = SLOTS.get(one.slot, one.slot)
        if one.slot == "chatter":
            chatter.append(one.text)
        elif topic in names and one.mark == "?":
            requests.append((one.text, topic))
        elif topic in names and one.mark in "=>+" and one.value:
            turns.append(re.sub(r"[{}<>]", "", one.marked).replace("[", f"[{topic}:"))
    requests += [(text, NONE) for text in chatter]
    if not varied:
        return Examples(names, requests, turns)
    # A short statement is the likeliest to be lost among others.
    short = [turn for turn in turns if len(turn) < SHORT and MARK.search(turn)]
    longer = [_joined(turn, chance.choice(chance.choice([turns, chatter])), chance) for turn in turns + short]
    retyped = [(_retyped(text), topic) for text, topic in requests]
    return Examples(names, requests + retyped, turns + longer + chatter)


def _joined(turn: str, other: str, chance: random.Random) -> str:
    first, second = chance.sample([turn, other], 2)
    return f"{first}{'' if first[-1] in '.?!' else chance.choice('.,')} {second}"


def _retyped(request: str) -> str:
    return request.replace("'", "").rstrip("?.") if request[-1] in "?." else request + "?"


def word_labels(turn: str, encoding: Encoding, names: list[str]) -> np.ndarray:
    """By word and topic, whether the word is marked. The embedder cuts words its own way, so letters are counted."""
    starts = np.array(list(accumulate((1 if word == "[UNK]" else len(word) for word in encoding.words), initial=0)))
    labels = np.zeros((len(encoding.words), len(names)), np.float32)
    for mark in MARK.finditer(turn):
        start, end = (len("".join(fold(unmarked(turn[:at])).split())) for at in mark.span())
        if mark[1] in names:
            labels[(starts[:-1] < end) & (starts[1:] > start), names.index(mark[1])] = 1
    return labels


def unmarked(turn: str) -> str:
    return MARK.sub(r"\2", turn)


def fit_turns(examples: Examples, encodings: list[Encoding]) -> dict[str, np.ndarray]:
    """One of a mark's words should tell of its topic, and no word of a topic that the turn lacks."""
    by_length = defaultdict(list)
    for turn, encoding in random.sample(list(zip(examples.turns, encodings, strict=True)), len(encodings)):
        if positions := content_positions(encoding.words):
            inputs, labels = topics.word_inputs(encoding, positions), word_labels(turn, encoding, examples.names)
            by_length[len(positions)].append((inputs.astype(np.float16), labels[positions], labels.max(0)))
    batches = [
        [torch.tensor(np.array(part)) for part in zip(*own[at : at + BATCH], strict=True)]
        for own in by_length.values()
        for at in range(0, len(own), BATCH)
    ]
    dim, count = batches[0][0].shape[2], len(examples.names)
    w = parameters(word=(dim, HIDDEN), word_bias=(HIDDEN,), word_out=(HIDDEN, count), word_out_bias=(count,))
    w["word_out_bias"].data -= 6

    def loss(words, marked, told):
        kept = (torch.rand(len(words), 1, dim) > 0.35) / 0.65
        hidden = F.relu((words * kept * SCALE) @ w["word"] + w["word_bias"])
        logits = hidden @ w["word_out"] + w["word_out_bias"]
        # Where only stop words are marked, any word may tell.
        eligible = (marked > 0) | (marked.amax(1, keepdim=True) == 0)
        best = logits.masked_fill(~eligible, -30).amax(1)
        each = F.softplus(-logits) * marked / marked.sum(1, keepdim=True).clamp(1)
        return (F.binary_cross_entropy_with_logits(best, told, reduction="sum") + each.sum()) / BATCH

    descend(w, batches, loss, EPOCHS, 5e-3)
    return {name: tensor.detach().numpy() * (SCALE if name == "word" else 1) for name, tensor in w.items()}


def fit_requests(examples: Examples, vectors: np.ndarray) -> dict[str, np.ndarray]:
    classes = [*examples.names, NONE]
    order = torch.randperm(len(vectors))
    labels = torch.tensor([classes.index(topic) for _, topic in examples.requests])
    w = parameters(
        query=(vectors.shape[1], HIDDEN), query_bias=(HIDDEN,), query_out=(HIDDEN, len(classes)),
        query_out_bias=(len(classes),),
    )  # fmt: skip

    def loss(inputs, wanted):
        hidden = F.dropout(F.relu(F.dropout(inputs * SCALE, 0.3) @ w["query"] + w["query_bias"]), 0.2)
        return F.cross_entropy(hidden @ w["query_out"] + w["query_out_bias"], wanted)

    batches = list(zip(torch.tensor(vectors)[order].split(BATCH), labels[order].split(BATCH), strict=True))
    descend(w, batches, loss, EPOCHS, 3e-3)
    return {name: tensor.detach().numpy() * (SCALE if name == "query" else 1) for name, tensor in w.items()}


def fit_answers(examples: Examples, requests: np.ndarray, turns: list[Encoding]) -> np.ndarray:
    """A ridge regression from each text to its topics gives the direction that tells each topic from the others."""
    vectors = np.vstack([requests, [encoding.vector for encoding in turns]])
    labels = [[name == topic for name in examples.names] for _, topic in examples.requests]
    labels += [[f"[{name}:" in turn for name in examples.names] for turn in examples.turns]
    answers = np.linalg.solve(vectors.T @ vectors + 100 * np.eye(vectors.shape[1]), vectors.T @ np.array(labels)).T
    return answers / np.linalg.norm(answers, axis=1, keepdims=True)


def main(preset: str) -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    # The multilingual embedder is too slow for the variations.
    examples, embedder = read_examples(random.Random(0), varied=preset == "default"), load_embedder(preset)
    requests = np.array([one.vector for one in encode(embedder, [text for text, _ in examples.requests])])
    turns = encode(embedder, [unmarked(turn) for turn in examples.turns])
    weights = fit_turns(examples, turns) | fit_requests(examples, requests)
    weights["answers"] = fit_answers(examples, requests, turns)
    halved = {key: array.astype(np.float16) for key, array in weights.items()}
    np.savez(topics.weights_file(preset), names=examples.names, **halved)
    print(f"{len(examples.names)} topics, {len(requests):,} requests and {len(turns):,} turns")


if __name__ == "__main__":
    main(sys.argv[1])
