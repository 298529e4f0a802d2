"""What is kept of a clause so that a later one can be compared with it, with no embedder at hand."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from casenote.search.terms import term_of, word_terms
from casenote.statements.heads import CHANGES, CHATTER, ENDS, KEY, OLD_VALUE, SLOTS, SUBJECT, VALUE, Heads
from casenote.store.index import Floats

_MAX_TERMS = 16
_NUMBER = 4  # a flag beside a word's part
_HEADER = struct.Struct("<BBH?i")
_VERBS = frozenset({"is", "are", "was", "were", "has", "have", "had", "will", "runs", "costs", "uses"})
_MAX_SUBJECT_WORDS = 14
_JOINERS = frozenset("-./")
_BEFORE_NUMBER = frozenset({"#", "-", "number", "id"})
_SPEAKER = frozenset({"i", "im", "ive", "my", "me"})


@dataclass(frozen=True, slots=True)
class Gist:
    """`terms`, `parts` and `signs` have a row for each word that carries meaning; the last signs are the whole's."""

    chances: Floats
    terms: list[int]
    parts: list[int]
    signs: NDArray[np.uint8]
    first_person: bool
    identifier: int  # of what it is about, as in "Ticket 4412 is open"; else 0

    @classmethod
    def of(cls, words: list[str], vectors: Floats, chances: Floats, parts: NDArray[np.intp]) -> Self:
        terms = {n: own[0] for n, word in enumerate(words) if word[0].isalnum() and (own := word_terms(word))}
        terms |= {n: term_of(word) for n, word in enumerate(words) if word in ("he", "she") and parts[n] == SUBJECT}
        kept, vectors = sorted(terms)[:_MAX_TERMS], vectors[:, vectors.shape[1] // 2 :]
        return cls(
            chances,
            [terms[n] for n in kept],
            [int(parts[n]) | _NUMBER * any(map(str.isdigit, words[n])) for n in kept],
            np.packbits(np.vstack([vectors[kept], vectors.sum(axis=0)]) > 0, axis=1),
            not _SPEAKER.isdisjoint(words),
            _identifier(words),
        )

    def pack(self) -> bytes:
        header = _HEADER.pack(
            len(self.chances), len(self.terms), self.signs.shape[1], self.first_person, self.identifier
        )
        chances = np.rint(self.chances * 255).astype(np.uint8)
        terms = struct.pack(f"<{len(self.terms)}i", *self.terms)
        return header + chances.tobytes() + terms + bytes(self.parts) + self.signs.tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        columns, count, width, first_person, identifier = _HEADER.unpack_from(packed)
        at = _HEADER.size + columns
        return cls(
            np.frombuffer(packed, np.uint8, columns, _HEADER.size).astype(np.float32) / np.float32(255),
            list(struct.unpack_from(f"<{count}i", packed, at)),
            list(packed[at + 4 * count : at + 5 * count]),
            np.frombuffer(packed[at + 5 * count :], np.uint8).reshape(count + 1, width),
            first_person,
            identifier,
        )

    @property
    def slots(self) -> Floats:
        return self.chances[SLOTS:]

    @property
    def change(self) -> float:
        """The chance that it announces a change or an end."""
        return float(self.chances[CHANGES] + self.chances[ENDS])

    @property
    def personal(self) -> bool:
        """Whether it is about the speaker, though it may not say "I"."""
        return self.first_person or bool(self.slots.argmax() and not self.playing(SUBJECT))

    def closeness(self, other: "Gist") -> float:
        """Roughly a cosine, raised by shared terms and a shared slot."""
        shared = sum(term in self.terms for term in other.terms) / max(len(other.terms), 1)
        slot = self.shared_slot(other)
        if not 0 < self.signs.shape[1] == other.signs.shape[1]:
            return shared + slot
        return float(_cosines(self.signs[-1:], other.signs[-1:])[0, 0]) + (shared + slot) / 2

    def shared_slot(self, other: "Gist") -> float:
        return float(self.slots[1:] @ other.slots[1:]) if len(self.slots) == len(other.slots) else 0.0

    def most_alike(self, packed: Sequence[bytes], count: int) -> list[int]:
        """The positions of the packed gists whose wholes are closest to this one's."""
        if not (width := self.signs.shape[1]):
            return []
        wholes = np.frombuffer(b"".join([bytes(one[-width:]).rjust(width) for one in packed]), np.uint8)
        closest: list[int] = (-_cosines(self.signs[-1:], wholes.reshape(-1, width))[0]).argsort(kind="stable").tolist()
        return closest[:count]

    def playing(self, part: int) -> list[int]:
        return [n for n, own in enumerate(self.parts) if own & ~_NUMBER == part]


def compare(heads: Heads, pairs: Sequence[tuple[Gist, Gist]]) -> Floats:
    """For each older and newer gist: the chances of unrelated, repeats and replaces."""
    return heads.compare(_features(heads, pairs))


def answer_chances(heads: Heads, said: Sequence[Gist], question: Gist) -> Floats:
    return heads.answers(_features(heads, [(gist, question) for gist in said]))


def _features(heads: Heads, pairs: Sequence[tuple[Gist, Gist]]) -> Floats:
    return np.array([pair_features(*pair, heads.weights["slot_traits"]) for pair in pairs], np.float32)


def pair_features(old: Gist, new: Gist, slot_traits: Floats) -> list[float]:
    """`slot_traits` says of each slot whether it is open, holds one value, holds one loosely, or holds many."""
    same = [[a == b for b in new.terms] for a in old.terms]
    cosines = _cosines(old.signs, new.signs)
    near = np.maximum(cosines[:-1, :-1], np.array(same).reshape(len(old.terms), len(new.terms)))
    features = [cosines[-1, -1], *((old.slots * new.slots) @ slot_traits).tolist()]
    features += [float(np.sqrt(old.slots[1:] * new.slots[1:]).sum()), near.max(initial=0)]
    for one, other, nearness in ((old, new, near), (new, old, near.T)):
        best = nearness.max(axis=1, initial=0).tolist()
        features += [*one.chances[CHATTER:SLOTS].tolist(), *(one.slots @ slot_traits).tolist(), one.first_person]
        for part in (KEY, VALUE, OLD_VALUE, SUBJECT):
            own = one.playing(part)
            found = sum(one.terms[n] in other.terms for n in own)
            closest = [best[n] for n in own] or [0]
            features += [bool(own), min(found, 3) / 3, min(len(own) - found, 3) / 3, found / max(len(own), 1)]
            features += [min(closest), sum(closest) / len(closest), max(closest)]
        # The parts can be mistaken, so the words are also weighed without them.
        shared = [term in other.terms for term in one.terms] or [False]
        features += [shared[0], sum(shared) / len(shared), min(len(shared), 8) / 8, sum(best) / len(shared)]
        numbers = [n for n, part in enumerate(one.parts) if part & _NUMBER and one.terms[n] not in other.terms]
        features += [any(one.parts[n] == part | _NUMBER for n in numbers) for part in (KEY, VALUE)]
    for first, second in ((KEY, KEY), (VALUE, VALUE), (VALUE, OLD_VALUE), (VALUE, KEY), (SUBJECT, SUBJECT)):
        rows, columns = old.playing(first), new.playing(second)
        features.append(any(same[a][b] for a in rows for b in columns))
        features.append(max((near[a, b] for a in rows for b in columns), default=0))
    return features


def _identifier(words: list[str]) -> int:
    subject = words[:_MAX_SUBJECT_WORDS]
    end = next((n for n, word in enumerate(subject) if word in _VERBS), None) or _label_end(subject)
    numbers = [word for word in words[:end] if any(map(str.isdigit, word))]
    return term_of(" ".join(numbers)) if numbers and _SPEAKER.isdisjoint(words[:end]) else 0


def _label_end(words: list[str]) -> int:
    """Where an opening such as "Order #1041" or "Server web-01" ends, or 0."""
    if not (words[0].isalpha() and word_terms(words[0])):
        return 0
    end = 1
    while end < len(words) and words[end] in _BEFORE_NUMBER:
        end += 1
    while end + 1 < len(words) and words[end + 1] in _JOINERS:
        end += 2
    return end + 1


def _cosines(signs: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The share of signs that differ is about the angle between two vectors, over pi."""
    if not (width := signs.shape[1]):
        return np.zeros((len(signs), len(others)))
    return np.asarray(np.cos(np.bitwise_count(signs[:, None] ^ others).sum(axis=2) * (np.pi / (8 * width))))
