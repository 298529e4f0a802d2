"""Fit the network that picks a question's present answer: `python scripts/fit_answering.py default|words`.

Fit the ranker first, since this searches with it. It learns from `changed_facts.txt`, the benchmark's tuning half and
the small stores marked `fit`.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from fit_ranker import Batch, train
from numpy.typing import NDArray

from casenote import Memory
from casenote.bench.recall import filled_scope
from casenote.bench.relevance import read_small_stores
from casenote.bench.statements import Chat, Row, parse_people, read_people
from casenote.embedding.loading import load_embedder
from casenote.statements import answering, heads
from casenote.statements.answering import Answers, Matcher
from casenote.store.index import Floats

BATCH = 64
UNCHANGED, STORED = 2.5, 0.7  # what such a question weighs, beside one whose fact has changed


@dataclass(frozen=True)
class Trial:
    """`notes` are those that answered the question in turn, the present one last."""

    memory: Memory
    question: str
    notes: list[str]
    weight: float = 1.0


@dataclass(frozen=True)
class Choice:
    features: Floats
    right: NDArray[np.bool_]
    weight: float


class WithoutWords:
    """The default embedder, as any other looks to casenote."""

    name, dim = "without words", 384

    def embed(self, texts: list[str]) -> Floats:
        return load_embedder("default").embed(texts)


def trials_on_people(store: Memory) -> Iterator[Trial]:
    people = parse_people(Path(__file__).with_name("changed_facts.txt").read_text("utf-8"))
    people = [[row for row in rows if row[0]] for rows in people + read_people("changed_facts")[::2]]
    chance, changes = random.Random(0), defaultdict(list)
    for question, _, change, _ in (row for rows in people for row in rows):
        changes[question.lower().strip("?")].append(change)

    def asked(chat: Chat, rows: list[Row], columns: tuple[int, ...], weight: float = 1.0) -> Iterator[Trial]:
        return (Trial(chat.memory, row[0], [said[row[column]] for column in columns], weight) for row in rows)

    for number, rows in enumerate(people):
        chat = Chat(store.scoped(f"changes-{number}"), number)
        said = chat.say([row[1] for row in rows]) | chat.say([row[2] for row in rows[::2]])
        yield from asked(chat, rows[1::2], (1,), UNCHANGED)
        said |= chat.say([row[2] for row in rows[1::2]])
        yield from asked(chat, rows, (1, 2))
        chat.say([row[3] for row in rows])
        yield from asked(chat, rows, (1, 2))
        # Another person's change of the same fact serves as a second one.
        others = ((row, [one for one in changes[row[0].lower().strip("?")] if one not in said]) for row in rows)
        again = [[*row, chance.choice(own)] for row, own in others if own]
        said |= chat.say([row[4] for row in again])
        yield from asked(chat, again, (1, 2, 4))

        chat = Chat(store.scoped(f"remarks-{number}"), number + 1)
        said = chat.say([row[1] for row in rows])
        chat.say([row[3] for row in rows])
        yield from asked(chat, rows, (1,))


def trials_on_stores(store: Memory) -> Iterator[Trial]:
    for corpus in read_small_stores():
        if questions := [question for question in corpus.questions if question.fit and question.evidence]:
            with filled_scope(store, corpus) as memory:
                yield from (Trial(memory, question.text, [*question.evidence], STORED) for question in questions)


def choices(trial: Trial) -> list[Choice]:
    """The first choice, and the next one from each of the answers so far."""
    seen = []

    def record(answers: Answers, match: Matcher) -> None:
        if likeliest := answers.likeliest():
            options, features = answers.options(likeliest, match, first=True)
            seen.append((options, features))
            by_note = {one.note_id: one for one in options[::-1] if one and one.note_id in trial.notes}
            seen.extend(answers.options(one, match, first=False) for one in by_note.values() if one != likeliest)

    with patch.object(Answers, "current", record):
        best = trial.memory.search(trial.question, 1)[0].note.id
    made = []
    for step, (options, features) in enumerate(seen):
        right = np.array([(one.note_id if one else best) == trial.notes[-1] for one in options])
        if right.any() and not right.all():
            made.append(Choice(features, right, trial.weight * (0.5 if step else 1)))
    return made


def batch_of(own: list[Choice]) -> Batch:
    owner = np.arange(len(own)).repeat([len(one.right) for one in own])
    right, weights = np.concatenate([one.right for one in own]), np.array([one.weight for one in own])[owner]

    def gradient(scores: Floats) -> Floats:
        mass = np.exp(np.clip(scores, -60, 60), dtype=float)
        wanted = mass * right / np.bincount(owner, mass * right)[owner]
        scaled: Floats = ((mass / np.bincount(owner, mass)[owner] - wanted) * weights / BATCH).astype(np.float32)
        return scaled

    return np.concatenate([one.features for one in own]).T, gradient


def fit(made: list[Choice], name: str) -> None:
    random.Random(0).shuffle(made)
    batches = [batch_of(made[start : start + BATCH]) for start in range(0, len(made), BATCH)]
    network = train(batches, units=24, decay=0.003, epochs=30)
    file = answering.weights_file(heads.load(name))
    np.savez(file, hidden=network.hidden.T, bias=network.bias[:, 0], output=network.output)


def main(name: str) -> None:
    with Memory(":memory:", embedder=WithoutWords() if name == heads.WORDS_ONLY else name) as store:
        made = [one for trials in (trials_on_people, trials_on_stores) for t in trials(store) for one in choices(t)]
    fit(made, name)
    print(f"{len(made):,} choices")


if __name__ == "__main__":
    main(sys.argv[1])
