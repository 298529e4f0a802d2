"""What the answer to a personal question tends to look like.

"What do I do for a living?" is far from "I'm a welder" for a small embedder. For about a hundred such topics,
scripts/fit_ranker.py stores the mean of their questions, and the direction that tells their statements from others.
"""

from functools import cache
from pathlib import Path

import numpy as np

from casenote.embedding.loading import DEFAULT_EMBEDDER, MULTILINGUAL
from casenote.store.index import Floats
from casenote.store.index.vectors import unit_rows

PRESETS = {DEFAULT_EMBEDDER: "default", MULTILINGUAL: "multilingual"}
_SHARPNESS = 15
_NEGLIGIBLE = 0.01
_ON_TOPIC = 0.45  # the cosine at which a topic is as likely as none


def topics_file(preset: str) -> Path:
    return Path(__file__).with_name(f"topics-{preset}.npy")


def expected_answer(vector: Floats, embedder: str) -> Floats:
    """Its length is near 1 for a query on one of the topics, and near 0 for any other or with another embedder."""
    if embedder not in PRESETS:
        return np.zeros_like(vector)
    questions, answers = _topics(PRESETS[embedder])
    odds = np.exp(_SHARPNESS * (questions @ vector - _ON_TOPIC))
    likely = (odds > _NEGLIGIBLE).nonzero()[0]
    expected: Floats = odds[likely] @ answers.take(likely, axis=0) / (odds.sum() + 1)
    return expected


@cache
def _topics(preset: str) -> tuple[Floats, Floats]:
    questions, answers = np.load(topics_file(preset))
    return unit_rows(questions), unit_rows(answers)
