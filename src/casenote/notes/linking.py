"""Link notes without an LLM: by a rare name that they share, and by nearness."""

from collections.abc import Mapping, Sequence

import numpy as np

from casenote.records.notes import Link
from casenote.search.names import Names
from casenote.store import labels, links, notes
from casenote.store.database import Transaction
from casenote.store.index import Floats
from casenote.store.index.column import best
from casenote.store.values import digest

NEIGHBOURS = 2
_NEAR = 0.6  # cosine
_RARE = 5  # notes; a name that more of them hold links only to a note that it heads
_MAX_MENTIONS = 20  # notes; past this, even a heading name says too little
_MAX_NAME_LINKS = 12

Neighbours = list[tuple[int, float]]  # seq and cosine


def name_labels(names: Names) -> list[int]:
    return [*map(_mention_label, names.mentioned), *([_head_label(names.head)] if names.head else [])]


def link_by_names(transaction: Transaction, named: Mapping[int, Names]) -> None:
    """`named` maps the seqs of notes whose labels are stored to their names."""
    all_names = {name for names in named.values() for name in names.mentioned}
    mention_labels = {name: _mention_label(name) for name in all_names}
    postings = labels.postings(transaction, mention_labels.values(), _MAX_MENTIONS + 1)
    sharers = {name: seqs for name, label in mention_labels.items() if len(seqs := postings[label]) > 1}
    heads = labels.postings(transaction, (_head_label(n) for n, s in sharers.items() if len(s) <= _MAX_MENTIONS), 3)
    ids = notes.ids_of(transaction, list({seq for seqs in sharers.values() for seq in seqs}))
    for name, seqs in sharers.items():
        older = [ids[seq] for seq in seqs if seq not in named]
        if len(seqs) > _RARE and 1 < len(older) <= _RARE:
            links.remove_by_reason(transaction, older, _shared_reason(name))
    made: dict[frozenset[int], tuple[str, Link]] = {}
    for seq, names in named.items():
        offers = [
            offer
            for name in names.mentioned
            if 1 < len(sharers.get(name, ())) <= _MAX_MENTIONS
            for offer in _offers(seq, name, sharers[name], heads[_head_label(name)])
        ]
        for strength, source, target, reason in sorted(offers, reverse=True)[:_MAX_NAME_LINKS]:
            pair = frozenset((source, target))
            if pair not in made or made[pair][1].strength < strength:
                made[pair] = (ids[source], Link(ids[target], links.NAME, reason, strength))
    links.put(transaction, made.values())


def _offers(seq: int, name: str, sharers: list[int], heads: list[int]) -> list[tuple[float, int, int, str]]:
    """Possible links as strength, source, target and reason. A link points at the note that the name heads."""
    offers = []
    for other in sharers:
        if other == seq:
            continue
        if (seq in heads) != (other in heads) and len(heads) < 3:
            source, target = (other, seq) if seq in heads else (seq, other)
            strength = round(1 - 0.02 * (len(sharers) - 2), 2)
            offers.append((strength, source, target, _about_reason(name)))
        elif len(sharers) <= _RARE:
            offers.append((round(1 / len(sharers), 2), max(seq, other), min(seq, other), _shared_reason(name)))
    return offers


def link_by_nearness(
    transaction: Transaction, seqs: Sequence[int], vectors: Floats, stored: Sequence[Neighbours]
) -> None:
    """Link each note to its nearest few, among the `stored` neighbours and the notes before it in `seqs`."""
    among = vectors @ vectors.T
    chosen = []
    for position, seq in enumerate(seqs):
        row = among[position, :position]
        close = np.flatnonzero(row >= _NEAR)
        options = dict(stored[position]) | {seqs[i]: float(row[i]) for i in close[best(row[close], NEIGHBOURS)]}
        options.pop(seq, None)
        nearest = sorted(options, key=options.__getitem__, reverse=True)[:NEIGHBOURS]
        chosen += [(seq, other, min(1.0, round(options[other], 2))) for other in nearest if options[other] >= _NEAR]
    ids = notes.ids_of(transaction, list({seq for link in chosen for seq in link[:2]}))
    links.put(
        transaction,
        (
            (ids[seq], Link(ids[other], links.SIMILAR, "close in meaning", cosine))
            for seq, other, cosine in chosen
            if other in ids
        ),
    )


def outgrown(transaction: Transaction, note_id: str, names: Names, vector: Floats) -> list[Link]:
    """The automatic links of a note that no longer hold, now that it has these names and this vector."""
    own = links.of_notes(transaction, [note_id])[note_id]
    vectors = links.vectors_of(transaction, [link.target for link in own if link.kind == links.SIMILAR])
    reasons = {reason(name) for name in names.mentioned for reason in (_shared_reason, _about_reason)}

    def holds(link: Link) -> bool:
        if link.kind == links.SIMILAR and link.target in vectors:
            other = np.frombuffer(vectors[link.target], np.int8).astype(np.float32)
            return len(other) == len(vector) and bool(other @ vector >= _NEAR * np.linalg.norm(other))
        return link.kind != links.NAME or link.reason in reasons

    return [link for link in own if not holds(link)]


def _about_reason(name: str) -> str:
    return f'one is about "{name}", and the other mentions it'


def _shared_reason(name: str) -> str:
    return f'both mention "{name}"'


def _mention_label(name: str) -> int:
    return digest("name", name)


def _head_label(name: str) -> int:
    return digest("head", name)
