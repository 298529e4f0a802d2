"""Fit the ranker and its relevance on the training splits, and write the weights into the package.

Usage: python scripts/fit_ranker.py DATA, a folder that holds locomo/, beam/ and hotpotqa/. It takes half an hour.
Fit the networks for statements and topics first, since this reads with them.

It also prints each set's recall on its test split, with the set in the fit and left out of it.
"""

import json
import random
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote import Memory
from casenote.bench.recall import Corpus, Question, filled_scope, measure_recall, read_beam, read_hotpotqa, read_locomo
from casenote.bench.relevance import read_small_stores
from casenote.context import Context
from casenote.search import ranker, relevance
from casenote.search.candidates import WeighedQuery, find_candidates
from casenote.search.query import read_query
from casenote.search.signals import ROW, SIGNALS, Measured, measure
from casenote.statements import currency
from casenote.statements.answering import HITS_WEIGHED, Answers
from casenote.store import notes, passages
from casenote.store.index import Floats

# What one query of each set weighs. The small stores come in several arrangements.
WEIGHTS = {"locomo": 3.0, "beam": 4.0, "hotpotqa": 3.0, "small": 0.2, "replies": 0.6, "buried": 0.1, "logged": 0.3}
FOUND = {"buried": 1, "small": 3, "logged": 3}  # the rank by which evidence counts as found, where that is not 10
RANKED = {"locomo": 10, "beam": 10, "hotpotqa": 5}
# The share of answerable queries that pass recall's threshold. The multilingual model tells them apart less well.
KEPT = {"default": 0.95, "multilingual": 0.93, relevance.OTHER_MODEL: 0.95}
RISING = (
    "meaning.whole", "meaning.rare", "meaning.expected", "words.", "terms.", "literal.", "subject.", "answer.",
    "date.within", "author.named", "role.lead", "role.assistant_asked", "best_", "worst_", "last_", "terms_held",
    "topic.",
)  # fmt: skip
BATCH = 32
ARRANGED = 0.5  # the share of the small stores' other arrangements that are used
Batch = tuple[Floats, Callable[[Floats], Floats]]  # inputs, and the loss's gradient by the outputs


@dataclass(frozen=True)
class Example:
    source: str
    question: Question
    weighed: WeighedQuery
    measured: Measured
    notes: NDArray[np.int64]
    relevant: NDArray[np.bool_]
    stated: float | None

    def scores(self, network: ranker.Network) -> Floats:
        return network(self.measured.signals) + ranker.set_bonus(self.weighed, self.measured.signals)

    def finds(self, network: ranker.Network, k: int) -> bool:
        return bool(self.relevant[np.argsort(-self.scores(network))[:k]].any())


def training_corpora(sets: dict[str, list[Corpus]]) -> Iterator[tuple[str, Corpus]]:
    chance = random.Random(0)
    fit = {
        name: [Corpus(one.notes, asked) for one in corpora if (asked := [q for q in one.questions if q.fit])]
        for name, corpora in (sets | {"small": read_small_stores()}).items()
    }
    strays = [question for corpus in fit["small"] for question in corpus.questions if "mixed" in question.subsets[0]]
    for name in RANKED:
        for corpus in fit[name]:
            # What another store was asked has no answer here.
            unanswered = [replace(question, evidence=frozenset()) for question in chance.sample(strays, 30)]
            yield name, Corpus(corpus.notes, corpus.questions + unanswered)
    for corpus in fit["beam"]:
        yield "replies", Corpus(corpus.notes, chance.sample(list(questions_on_replies(corpus, chance)), 12))
    for corpus in fit["small"]:
        whole, *others = arrangements(corpus, fit["hotpotqa"][0].notes, chance)
        yield from (("small", one) for one in [whole, *(one for one in others if chance.random() < ARRANGED)])
    for corpus in fit["small"][::3]:
        yield "buried", buried(corpus, fit["hotpotqa"][0].notes, chance)
        yield "logged", logged(corpus, chance)


def questions_on_replies(corpus: Corpus, chance: random.Random) -> Iterator[Question]:
    """BEAM seldom asks for what the assistant said."""
    wordings = ("What did you say about {}?", "Remind me of your advice on {}", "what you told me about {}")
    for turn, reply in zip(corpus.notes, corpus.notes[1:], strict=False):
        asked = re.search(r"\bhow (?:I can|to|can I|do I) ([\w ]{25,80})\b", turn["text"])
        if asked and turn["author"] == "user":
            text = chance.choice(wordings).format(f"how to {asked[1].strip()}")
            yield Question(text, frozenset([reply["id"]]), (), fit=True)


def arrangements(corpus: Corpus, documents: list[dict[str, Any]], chance: random.Random) -> Iterator[Corpus]:
    """People keep the same facts as turns or as notes, alone or among documents, and many or few."""

    def holding(kept: list[dict[str, Any]]) -> Corpus:
        ids = {note["id"] for note in kept}
        return Corpus(kept, [question for question in corpus.questions if question.evidence <= ids])

    own = [note for note in corpus.notes if note.get("role") != "assistant"]
    plain = [{"id": note["id"], "text": note["text"]} for note in own]
    turns = [note | {"role": "user", "thread": "chat"} for note in plain]
    yield corpus
    yield holding(plain if "role" in own[0] else turns)
    yield holding([*corpus.notes, *chance.sample(documents, 80)])
    yield holding([chance.choice(pair) for pair in zip(plain, turns, strict=True)])
    if "mixed" in corpus.questions[0].subsets[0]:  # The assistant may be the one who said it.
        yield holding([note | {"role": chance.choice(["user", "assistant"])} for note in turns])
    else:
        echoed = [[turn, echo(turn, chance)] for turn in turns]
        yield holding([turn for pair in echoed for turn in pair])
        for pair in chance.sample(echoed, 4):
            yield Corpus(pair, [question for question in corpus.questions if pair[0]["id"] in question.evidence])
    for size in (1, 3, 6):
        few = holding(chance.sample(plain, size))
        yield Corpus(few.notes, [q for q in few.questions if q.evidence or chance.random() < size / len(plain)])


def echo(turn: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    """Assistants repeat what they are told, and the user's own words are the better evidence."""
    yours = {"I": "you", "I'm": "you're", "I've": "you've", "my": "your", "My": "Your", "We": "You", "User": "You"}
    said = " ".join(yours.get(word, word) for word in turn["text"].rstrip(".").split()[:12])
    wording = chance.choice(["So {}.", "Got it: {}.", "{}, how interesting!", "Good to know that {}. Tell me more?"])
    return turn | {"id": f"echo {turn['id']}", "role": "assistant", "text": wording.format(said)}


def buried(corpus: Corpus, documents: list[dict[str, Any]], chance: random.Random) -> Corpus:
    """Each fact in the middle of a document on something else."""
    hidden = []
    for note in corpus.notes:
        before, stop, after = chance.choice(documents)["text"][:600].partition(". ")
        hidden.append({"id": note["id"], "text": f"{before}{stop}{note['text']} {after}"})
    return Corpus(hidden, corpus.questions)


def logged(corpus: Corpus, chance: random.Random) -> Corpus:
    """One note many times over, as in a log. What is typical of a store may still be the answer."""
    asked = chance.choice([question for question in corpus.questions if question.evidence])
    [text] = (note["text"] for note in corpus.notes if note["id"] in asked.evidence)
    copies = [{"id": f"copy {n}", "text": text} for n in range(chance.choice([8, 25, 70]))]
    evidence = frozenset(note["id"] for note in copies) | asked.evidence
    own = [replace(question, evidence=evidence) for question in corpus.questions if question.evidence == asked.evidence]
    others = [question for question in corpus.questions if question.evidence != asked.evidence]
    plain = [{"id": note["id"], "text": note["text"]} for note in corpus.notes]
    return Corpus([*plain[:4], *copies, *plain[4:]], own * 3 + chance.sample(others, 6))


def collect(store: Memory, context: Context, corpora: Sequence[tuple[str, Corpus]]) -> dict[bool, list[Example]]:
    """Examples with and without word vectors."""
    examples: dict[bool, list[Example]] = {True: [], False: []}
    for source, corpus in corpora:
        with filled_scope(store, corpus) as memory:
            scoped = context.scoped(memory.scope)
            for question in corpus.questions:
                query = read_query(scoped, question.text)
                with scoped.index(passages.Corpus.NOTES) as (transaction, index):
                    weighed, candidates = find_candidates(index, query, 10)
                    pool = candidates.pool(index)
                    seqs = pool.ids >> passages.PART_BITS
                    relevant = np.isin(seqs, list(notes.seqs_of(transaction, list(question.evidence)).values()))
                    both = {words: measure(index, weighed, pool, use_words=words) for words in examples}
                    # The ranker is yet to be fitted, so closeness picks the notes whose statements are weighed.
                    closeness = both[True].signals[[ROW["meaning.rare_words"], ROW["words.rare"]]].sum(axis=0)
                    closest = list(dict.fromkeys(seqs[np.argsort(-closeness)].tolist()))[:HITS_WEIGHED]
                    asked = currency.Question(scoped, currency.Timeline(transaction), query.text, query.encoding)
                    stated = Answers(asked, dict.fromkeys(closest, 0.0), set).stated
                    for words, own in examples.items():
                        own.append(Example(source, question, weighed, both[words], seqs, relevant, stated))
    return examples


def train(
    batches: list[Batch], *, units: int, decay: float, epochs: int, rising: Sequence[bool] = (), seed: int = 0
) -> ranker.Network:
    """Adam on standardised inputs, with a linear part beside the hidden units.

    More of an input that is `rising` never lowers the output, however unlike the training data a store is.
    """
    chance = np.random.default_rng(seed)
    everything = np.concatenate([inputs for inputs, _ in batches], axis=1)
    mean, scale = everything.mean(axis=1, keepdims=True), everything.std(axis=1, keepdims=True) + 0.02
    standard = [((inputs - mean) / scale, gradient) for inputs, gradient in batches]
    size = len(mean)
    shapes = ((size, 0), (1, 0), ((units, size), 0.5 / size**0.5), ((units, 1), 0), (units, 0.2))
    weights = [chance.normal(0, spread, shape).astype(np.float32) for shape, spread in shapes]
    linear, constant, hidden, bias, output = weights
    signs, held = np.sign(output), np.flatnonzero(rising)
    momenta, squares = [0 * weight for weight in weights], [0 * weight for weight in weights]
    order = np.concatenate([chance.permutation(len(batches)) for _ in range(epochs)])
    for step, position in enumerate(order, 1):
        inputs, gradient_of = standard[position]
        active = np.maximum(hidden @ inputs + bias, 0)
        by_output = gradient_of(linear @ inputs + constant + output @ active)
        by_unit = (active > 0) * output[:, None] * by_output
        gradients = (
            inputs @ by_output + 0.3 * decay * linear,
            by_output.sum(),
            by_unit @ inputs.T + decay * hidden,
            by_unit.sum(axis=1, keepdims=True),
            active @ by_output + decay * output,
        )
        for weight, gradient, momentum, square in zip(weights, gradients, momenta, squares, strict=True):
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            rate = 0.02 * (1 - step / len(order)) / (1 - 0.9**step)
            weight -= rate * momentum / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
        linear[held], output[:] = np.maximum(linear[held], 0), signs * np.maximum(signs * output, 0)
        hidden[:, held] *= hidden[:, held] * signs[:, None] > 0
    # The linear part is one unit minus its mirror image.
    hidden = np.vstack([hidden, linear, -linear]) / scale.T
    bias = np.vstack([bias, constant, -constant]) - hidden @ mean
    return ranker.Network(hidden, bias, np.append(output, [1, -1]).astype(np.float32))


def ranking_batch(examples: Sequence[Example]) -> Batch:
    """Each note of the evidence, through any of its passages, should outweigh all that is not evidence."""
    query = np.concatenate([np.full(len(one.notes), number) for number, one in enumerate(examples)])
    relevant = np.concatenate([one.relevant for one in examples])
    bonus = np.concatenate([ranker.set_bonus(one.weighed, one.measured.signals) for one in examples])
    pairs = np.stack([query, np.concatenate([one.notes for one in examples])])[:, relevant]
    (note_query, _), note = np.unique(pairs, axis=1, return_inverse=True)
    weights = np.array([WEIGHTS[one.source] / len(one.question.evidence) ** 0.75 for one in examples])[note_query]

    def gradient(scores: Floats) -> Floats:
        # A third of the others' mass: being among the first few is enough.
        mass = np.exp(np.clip(scores + bonus, -60, 60), dtype=float) * np.where(relevant, 1, 1 / 3)
        own = np.bincount(note, mass[relevant])
        total = own + np.bincount(query, mass * ~relevant)[note_query]
        result = mass * np.bincount(note_query, weights / total)[query]
        result[relevant] = mass[relevant] * (weights * (1 / total - 1 / own))[note]
        scaled: Floats = (result / BATCH).astype(np.float32)
        return scaled

    return np.concatenate([one.measured.signals for one in examples], axis=1), gradient


def fit_ranker(examples: Sequence[Example]) -> ranker.Network:
    """The mean of a few networks, since one's recall varies with its seed."""
    usable = [one for one in examples if one.relevant.any()]
    random.Random(0).shuffle(usable)
    batches = [ranking_batch(usable[start : start + BATCH]) for start in range(0, len(usable), BATCH)]
    rising = [name.startswith(RISING) for name in SIGNALS]
    each = [train(batches, units=32, decay=0.004, epochs=14, rising=rising, seed=seed) for seed in range(3)]
    hidden, bias, output = (np.concatenate(part) for part in zip(*map(astuple, each), strict=True))
    used = np.abs(output) * np.abs(hidden).max(axis=1) > 1e-3  # Decay switches many units off.
    return ranker.Network(hidden[used], bias[used], output[used] / len(each))


def fit_chance(
    inputs: Floats, labels: Floats, weights: Floats, *, units: int, rising: Sequence[bool]
) -> ranker.Network:
    def gradient(outputs: Floats) -> Floats:
        result: Floats = (0.5 + 0.5 * np.tanh(outputs / 2) - labels) * (weights / weights.sum())
        return result

    return train([(inputs, gradient)], units=units, decay=0.001 * bool(units), epochs=600, rising=rising)


def fit_relevance(examples: Sequence[Example], network: ranker.Network, model: str) -> dict[str, Any]:
    # Evidence that the ranker misses says nothing of what an answer looks like, least of all when it is buried.
    examples = [one for one in examples if not one.question.evidence or one.finds(network, FOUND.get(one.source, 10))]
    rows, hits = [], []
    for one in examples:
        scores = one.scores(network)
        best, total = relevance.best_and_total(scores, np.ones(len(scores), np.bool_))
        rows.append(relevance.inputs(one.weighed, one.measured, best, model, one.stated))
        order = np.argsort(-scores)
        firsts = order[np.sort(np.unique(one.notes[order], return_index=True)[1])[:10]]
        if one.question.evidence:
            weight = 1 if one.source == "small" else 0.5
            hits += [
                (relevance.odds_of(scores[at] - total), scores[at] - scores[best], one.relevant[at], weight)
                for at in firsts
            ]
    inputs = np.array(rows, np.float32).T
    answerable = np.array([one.relevant.any() for one in examples], np.float32)
    small = np.array([one.source == "small" for one in examples])
    weights = np.where(small | (answerable == 0), 1, 0.3).astype(np.float32)
    answered = fit_chance(
        inputs, answerable, weights, units=12, rising=[name.startswith(RISING) for name in relevance.INPUTS]
    )
    *gaps, labels, weights = np.array(hits, np.float32).T
    share = fit_chance(np.array(gaps), labels, weights, units=0, rising=[True, True])
    personal = np.array([relevance.is_personal(row) for row in rows])
    groups = [answered(inputs)[small & (answerable > 0) & (personal == kind)] for kind in (False, personal.any())]
    return as_json(answered, relevance.INPUTS) | {
        "share": rounded([*share.hidden[0], *share.bias[0]]),
        "thresholds": rounded(relevance.logistic(np.quantile(group, 1 - KEPT[model])) for group in groups),
    }


def as_json(network: ranker.Network, names: Sequence[str]) -> dict[str, Any]:
    hidden = dict(zip(names, map(rounded, network.hidden.T), strict=True))
    return {"hidden": hidden, "bias": rounded(network.bias[:, 0]), "output": rounded(network.output)}


def rounded(values: Any) -> list[float]:
    return [round(float(value), 3) for value in values]


def write(weights: dict[str, Any]) -> None:
    text = re.sub(r"\[[^]]*]", lambda row: json.dumps(json.loads(row[0])), json.dumps(weights, indent=1))
    ranker.WEIGHTS_FILE.write_text(text + "\n")
    ranker.fitted_weights.cache_clear()
    ranker.fitted_network.cache_clear()


def fit_all(examples: dict[bool, list[Example]], multilingual: list[Example]) -> dict[str, Any]:
    with_words, without_words = fit_ranker(examples[True]), fit_ranker(examples[False])
    return {
        "with_words": as_json(with_words, SIGNALS),
        "without_words": as_json(without_words, SIGNALS),
        "relevance": {
            "default": fit_relevance(examples[True], with_words, "default"),
            "multilingual": fit_relevance(multilingual, with_words, "multilingual"),
            relevance.OTHER_MODEL: fit_relevance(examples[False], without_words, relevance.OTHER_MODEL),
        },
    }


def held_out_recall(store: Memory, context: Context, corpora: list[Corpus], k: int) -> float:
    tested = [Corpus(one.notes, [replace(q, subsets=("",)) for q in one.questions if not q.fit]) for one in corpora]
    tested = [corpus for corpus in tested if corpus.questions]
    return measure_recall(store, context, tested, k, ablations=False, progress=lambda *_: None).recall["casenote"][""]


def main(data: Path) -> None:
    sets = {"locomo": read_locomo(data / "locomo"), "beam": read_beam(data / "beam")}
    sets["hotpotqa"] = read_hotpotqa(data / "hotpotqa")
    corpora = list(training_corpora(sets))
    with Memory(context := Context.open(":memory:", embedder="multilingual")) as store:
        # This embedder is slow, so it is shown half of the small stores and one large one.
        small = [pair for pair in corpora if pair[0] == "small"]
        multilingual = collect(store, context, [corpora[0], *small[: len(small) // 2]])[True]
    with Memory(context := Context.open(":memory:", embedder="default")) as store:
        examples = collect(store, context, corpora)
        weights = fit_all(examples, multilingual)
        for name, k in RANKED.items():
            others = [one for one in examples[True] if one.source.replace("replies", "beam") != name]
            write(weights | {"with_words": as_json(fit_ranker(others), SIGNALS)})
            left_out = held_out_recall(store, context, sets[name], k)
            write(weights)
            print(f"{name}: recall@{k} {held_out_recall(store, context, sets[name], k):.3f}; left out {left_out:.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
