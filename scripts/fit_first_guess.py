"""Fit the weights of a plan's first guess, `casenote.cases.evidence.WEIGHTS`, and print them.

Usage: python scripts/fit_first_guess.py BANKING77_FOLDER

A simulated copier routes streams of Banking77 requests. The intents that `bench stream` reports on are left out.
Alone it is right 35% to 55% of the time and favours some intents, as SmolLM2-1.7B did on the tuning intents.
"""

import sys
from pathlib import Path

import numpy as np

from casenote.bench.stream import INTENTS, draw_stream, read_requests
from casenote.cases.evidence import WEIGHTS, Tries, signals
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.store.index.vectors import unit_rows

STREAMS, CHOICES, EACH = 90, 15, 10
FOLLOWS = 0.93
SHOWN_FROM = 0.55
CANDIDATES = 4  # Only the likeliest plans of a task bear on what is shown.


def main(folder):
    requests = [request for request in read_requests(Path(folder)) if request[1] not in INTENTS["report"]]
    intents = sorted({intent for _, intent in requests})
    texts = [*(text for text, _ in requests), *intents]
    vectors = dict(zip(texts, load_embedder(DEFAULT_EMBEDDER).embed(texts), strict=True))
    centres = np.array([np.mean([vectors[text] for text, own in requests if own == one], axis=0) for one in intents])
    rows = []
    for seed in range(STREAMS):
        chance = np.random.default_rng(seed)
        confusable = np.argsort(-unit_rows(centres) @ centres[chance.integers(len(intents))])
        names = [intents[one] for one in (confusable if seed % 3 else chance.permutation(len(intents)))[:CHOICES]]
        stream = draw_stream(requests, names, EACH, seed)
        tasks, plans = np.array([vectors[text] for text, _ in stream]), np.array([vectors[name] for name in names])
        truth = np.array([names.index(intent) for _, intent in stream])
        alone = choices_alone(tasks, plans, truth, chance)
        if seed % 3 == 0:  # Other workloads are worded less alike than a bank's.
            tasks, plans = (spread(own, centres.mean(axis=0), chance) for own in (tasks, plans))
        rows += play(tasks, plans, truth, alone, chance)
    print(logistic_regression(*map(np.concatenate, zip(*rows, strict=True))).round(1).tolist())


def choices_alone(tasks, plans, truth, chance):
    quirks = (tasks - tasks.mean(axis=0)) @ chance.normal(size=plans.T.shape) + 1.4 * chance.normal(size=CHOICES)
    leaning = 3 * tasks @ plans.T + quirks + 0.75 * chance.gumbel(size=quirks.shape)
    accuracy = chance.uniform(0.35, 0.55)
    skills = ((leaning + skill * np.eye(CHOICES)[truth]).argmax(axis=1) for skill in np.arange(0, 8, 0.2))
    return min(skills, key=lambda choices: abs((choices == truth).mean() - accuracy))


def spread(vectors, centre, chance):
    return unit_rows(unit_rows(vectors - 0.4 * centre) + 0.5 * unit_rows(chance.normal(size=vectors.shape)))


def play(tasks, plans, truth, alone, chance):
    """Yields, for each task, its likeliest plans' signals and whether they are right."""
    closeness, fits, choices = tasks @ tasks.T, tasks @ plans.T, alone.copy()
    for now in range(1, len(tasks)):
        known, numbers = np.unique(choices[:now], return_inverse=True)
        rewards = (choices == truth)[:now].astype(np.float32)
        [found] = signals(Tries(closeness[: now + 1, :now], fits[: now + 1, known], numbers, rewards), np.array([now]))
        likeliest = np.argsort(-found @ WEIGHTS)[:CANDIDATES]
        if 1 / (1 + np.exp(-found[likeliest[0]] @ WEIGHTS)) > SHOWN_FROM and chance.random() < FOLLOWS:
            choices[now] = known[likeliest[0]]
        yield found[likeliest], known[likeliest] == truth[now]


def logistic_regression(features, labels):
    weights, ridge = np.zeros(features.shape[1]), np.eye(features.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * (chances * (1 - chances))) @ features + ridge
        weights += np.linalg.solve(curvature, features.T @ (labels - chances) - weights)
    return weights


if __name__ == "__main__":
    main(sys.argv[1])
