"""Fit the networks that read statements: `python scripts/fit_statements.py default|words DATA`.

It needs PyTorch, which casenote itself does not. DATA holds `beam/` and `locomo/`. The networks that compare two
clauses are fitted on readings by networks that had not seen them, so that they learn how far a reading can be trusted.
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from statement_examples import MODES, OVERHEARD, REPEATS, Example, answers, read_examples, read_overheard, vary, verdict
from torch.nn import functional as F

from casenote.embedding.base import encode
from casenote.embedding.loading import load_embedder
from casenote.statements import heads
from casenote.statements.gist import Gist, pair_features

FOLDS, EPOCHS, BATCH, HIDDEN, TABLE, PAIR_HIDDEN = 3, 10, 96, 160, 32, 96
UNSLOTTED = ("chatter", "paste", "lead", OVERHEARD)
IGNORED = -100
MET = 30  # other statements, as one person might make
LEANING = 0.25  # of an unlabelled clause towards chatter, which most are
# Words are learnt by heart sooner than vectors are understood, so vectors are made louder and words quieter.
VECTOR_SCALE, WORD_SCALE = 14, 0.5

Judged = tuple[int, int, tuple[float, ...]]  # two examples, and the chance of each class


def parameters(**shapes: tuple[int, ...]) -> dict[str, torch.Tensor]:
    return {
        name: (torch.randn(shape) * (max(shape[0], 1) ** -0.5 if len(shape) == 2 else 0)).requires_grad_()
        for name, shape in shapes.items()
    }


def descend(weights: dict[str, torch.Tensor], batches: list, loss, epochs: int, rate: float) -> None:
    optimizer = torch.optim.AdamW(weights.values(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=epochs * len(batches), pct_start=0.1)
    for _ in range(epochs):
        for batch in random.sample(batches, len(batches)):
            optimizer.zero_grad()
            loss(*batch).backward()
            optimizer.step()
            schedule.step()


def fit_reader(rows: list[tuple[Example, list[str], np.ndarray]], slots: list[str]) -> dict[str, np.ndarray]:
    dim = rows[0][2].shape[1]
    w = parameters(
        context=(dim, HIDDEN), table=(heads.BUCKETS, TABLE), word=(TABLE, HIDDEN), bias=(HIDDEN,),
        own=(HIDDEN, HIDDEN), others=(HIDDEN, HIDDEN), mixed_bias=(HIDDEN,), part=(HIDDEN, 4), part_bias=(4,),
        out=(2 * HIDDEN + dim, heads.SLOTS + len(slots)), out_bias=(heads.SLOTS + len(slots),),
    )  # fmt: skip
    by_length = defaultdict(list)
    for row in random.sample(rows, len(rows)):
        by_length[len(row[1])].append(row)
    batches = [_batch(own[at : at + BATCH], slots) for own in by_length.values() for at in range(0, len(own), BATCH)]

    def loss(vectors, buckets, parts, kind, unlabelled, mode, constraint, slot):
        vectors = vectors * VECTOR_SCALE * (torch.rand(len(vectors), 1, dim) > 0.25) / 0.75
        kept = torch.rand(*buckets.shape, 1) > 0.5
        words = (F.embedding(buckets, w["table"]) * kept).sum(2) * (WORD_SCALE / 0.5)
        hidden = F.dropout(F.relu(vectors @ w["context"] + words @ w["word"] + w["bias"]), 0.15)
        hidden = F.relu(hidden @ w["own"] + hidden.mean(1, keepdim=True) @ w["others"] + w["mixed_bias"])
        pooled = torch.cat([hidden.amax(1), hidden.mean(1), vectors.mean(1)], 1)
        logits = F.dropout(pooled, 0.2) @ w["out"] + w["out_bias"]
        tags = (hidden @ w["part"] + w["part_bias"]).flatten(0, 1)
        kinds = F.log_softmax(logits[:, : heads.PLAIN], 1)[unlabelled]
        return (
            -1.5 * kinds[:, : heads.INSTRUCTION].logsumexp(1).sum()
            - LEANING * kinds[:, heads.CHATTER].sum()
            + 1.5 * F.cross_entropy(logits[:, : heads.PLAIN], kind, reduction="sum", label_smoothing=0.02)
            + F.cross_entropy(logits[:, heads.PLAIN : heads.CONSTRAINT], mode, reduction="sum", label_smoothing=0.02)
            + 2 * F.binary_cross_entropy_with_logits(logits[:, heads.CONSTRAINT], constraint, reduction="sum")
            + F.cross_entropy(logits[:, heads.SLOTS :], slot, reduction="sum", label_smoothing=0.02)
            + 0.3 * F.cross_entropy(tags, parts.flatten(), reduction="sum")
        ) / BATCH

    descend(w, batches, loss, EPOCHS, 4e-3)
    fitted = {name: tensor.detach().numpy().copy() for name, tensor in w.items()}
    fitted["word"] *= WORD_SCALE
    fitted["context"] *= VECTOR_SCALE
    fitted["out"][2 * HIDDEN :] *= VECTOR_SCALE
    return fitted


def _batch(rows: list[tuple[Example, list[str], np.ndarray]], slots: list[str]) -> tuple[torch.Tensor, ...]:
    examples = [row[0] for row in rows]
    tagged = [e.mark in MODES and (e.value or e.mark == "-") for e in examples]
    return (
        torch.tensor(np.array([vectors for _, _, vectors in rows])),
        torch.tensor(np.array([heads.buckets(words) for _, words, _ in rows])),
        torch.tensor([e.parts if own else [IGNORED] * len(e.parts) for e, own in zip(examples, tagged, strict=True)]),
        torch.tensor([IGNORED if e.slot == OVERHEARD else e.kind for e in examples]),
        torch.tensor([e.slot == OVERHEARD for e in examples]),
        torch.tensor([MODES[e.mark] - heads.PLAIN if e.mark in MODES else IGNORED for e in examples]),
        torch.tensor([float(e.constraint) for e in examples]),
        torch.tensor([_slot(e, slots) for e in examples]),
    )


def _slot(example: Example, slots: list[str]) -> int:
    if example.mark == "~":
        return 0 if example.matter < 0 or (example.kind == heads.QUESTION and example.slot in UNSLOTTED) else IGNORED
    return slots.index(example.slot)


def choose_pairs(examples: list[Example], gists: list[Gist]) -> list[tuple[int, int]]:
    """Pairs on one matter, and others that share a word, seem to share a slot, or meet by chance."""
    groups = defaultdict(list)
    for n, (example, gist) in enumerate(zip(examples, gists, strict=True)):
        if example.mark in MODES or gist.chances[heads.FACT : heads.QUESTION].sum() > 0.1:
            matter = (example.matter, example.subject)
            keys = [
                ("all", example.matter),
                matter,
                matter,
                ("slot", int(gist.slots.argmax())),
                ("item", example.source),
            ]
            keys += [matter] * 2 * (example.slot == "other")
            keys += [(example.matter, term) for term in gist.terms[:5] if example.matter < 0]
            for key in [*keys, *[("value", example.value)] * (2 if example.value else 0), *gist.terms[:3]]:
                groups[key].append(n)
    pairs = {(random.choice(group), new) for group in groups.values() for new in group}
    for instructs in (False, True):
        group = [
            n for n, one in enumerate(examples) if one.mark in MODES and (one.kind == heads.INSTRUCTION) == instructs
        ]
        packed = {n: gists[n].pack() for n in group}
        for new in group:
            met = random.sample(group, MET)
            alike = gists[new].most_alike([packed[n] for n in met], 3)
            pairs.update((met[position], new) for position in [*alike, 0, 1])
    return sorted(
        (old, new)
        for old, new in pairs
        if old != new and (examples[old].mark in MODES or examples[old].matter == examples[new].matter < 0)
    )


def judged_pairs(examples: list[Example], gists: list[Gist]) -> list[Judged]:
    judged = [(old, new, verdict(examples[old], examples[new])) for old, new in choose_pairs(examples, gists)]
    # Two wordings of one item are far more common here than in life.
    return [pair for pair in judged if pair[2] and (pair[2] != REPEATS or random.random() < 0.4)]


def judged_answers(examples: list[Example], gists: list[Gist]) -> list[Judged]:
    """Each question with clauses on its matter, with some that share its words or slot, and with any."""
    groups = defaultdict(list)
    for n, (example, gist) in enumerate(zip(examples, gists, strict=True)):
        if example.mark != "?" and gist.chances[heads.FACT : heads.QUESTION].sum() > 0.1:
            own = [("matter", example.matter, example.subject), ("all", example.matter)]
            for key in [*own, ("slot", int(gist.slots.argmax())), "any", *gist.terms]:
                groups[key].append(n)
    judged = set()
    for n, (example, gist) in enumerate(zip(examples, gists, strict=True)):
        if example.mark == "?":
            keys = [("matter", example.matter, example.subject)] * 8 + [("all", example.matter)] * 2
            for key in [*keys, ("slot", int(gist.slots.argmax())), *["any"] * 16, *gist.terms[:2]]:
                if (
                    groups[key]
                    and (right := answers(examples[said := random.choice(groups[key])], example)) is not None
                ):
                    # Most changes here are answers, which must not make every change look like one.
                    if right and examples[said].mark in ">-" and random.random() < 0.5:
                        continue
                    judged.add((said, n, (not right, right)))
    return sorted(judged)


def fit_judge(name: str, judged: list[Judged], gists: list[Gist], traits: np.ndarray) -> dict[str, np.ndarray]:
    random.shuffle(judged)
    features = torch.tensor(np.array([pair_features(gists[a], gists[b], traits) for a, b, _ in judged], np.float32))
    targets = torch.tensor([pair[2] for pair in judged]).float()
    mean, spread, classes = features.mean(0), features.std(0) + 0.1, targets.shape[1]
    w = parameters(
        hidden=(features.shape[1], PAIR_HIDDEN), bias=(PAIR_HIDDEN,), out=(PAIR_HIDDEN, classes), out_bias=(classes,)
    )

    def loss(inputs, wanted):
        hidden = F.dropout(F.relu(F.dropout(inputs, 0.03) @ w["hidden"] + w["bias"]), 0.1)
        return F.cross_entropy(hidden @ w["out"] + w["out_bias"], wanted)

    descend(w, list(zip(((features - mean) / spread).split(512), targets.split(512), strict=True)), loss, 12, 1e-2)
    print(f"{name}: {len(judged):,} pairs, whose classes have the shares {targets.mean(0).numpy().round(2)}")
    w["hidden"] = w["hidden"] / spread[:, None]
    w["bias"] = w["bias"] - mean @ w["hidden"]
    return {f"{name}_{part}": tensor.detach().numpy() for part, tensor in w.items()}


def main(name: str, data: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    written = read_examples(FOLDS)
    examples = vary(written) + read_overheard(data, FOLDS, random.Random(0))
    print(f"{len(written):,} clauses, in {len(examples):,} wordings", flush=True)
    flags = {"other": frozenset()} | {e.slot: e.flags for e in written if e.slot not in (*UNSLOTTED, "other")}
    slots = list(flags)
    traits = np.array([[not own, "one" in own, "loose" in own, "many" in own] for own in flags.values()], np.float32)
    encodings = (
        [None] * len(examples) if name == heads.WORDS_ONLY else encode(load_embedder(name), [e.text for e in examples])
    )
    dim = 2 * len(encodings[0].vector) if encodings[0] else 0
    words = [heads.words_of(example.text) for example in examples]
    rows = [
        (e, own, heads.word_vectors(own, found, dim)) for e, own, found in zip(examples, words, encodings, strict=True)
    ]
    unseen = [heads.Heads(fit_reader([row for row in rows if row[0].fold != n], slots)) for n in range(FOLDS)]
    gists = [Gist.of(own, vectors, *unseen[e.fold].read(own, vectors)) for e, own, vectors in rows]
    right = np.mean([gist.chances[: heads.PLAIN].argmax() == e.kind for e, gist in zip(examples, gists, strict=True)])
    print(f"kind of an unseen clause: {right:.3f}", flush=True)
    weights = fit_reader(rows, slots) | {"slot_traits": traits}
    weights |= fit_judge("pair", judged_pairs(examples, gists), gists, traits)
    weights |= fit_judge("answer", judged_answers(examples, gists), gists, traits)
    path = Path(heads.__file__).parent / "weights" / f"{name}.npz"
    np.savez(path, **{key: array.astype(np.float16) for key, array in weights.items()})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
