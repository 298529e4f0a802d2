"""Tell which plans are one plan in other words.

An embedder alone cannot: to it "refund the order" is nearly "do not refund the order". Pooling two different plans
gives wrong advice and keeping two wordings apart only slows learning, so in doubt they stay apart.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from casenote.cases.fields import steps_of
from casenote.cases.vectors import Scale
from casenote.search.terms import fold, term_of, word_terms
from casenote.store.cases import CaseFields
from casenote.store.index import Floats

_MIN_COSINE = 0.5  # for plans with the same words, whose values may differ
_MIN_REWORDED_COSINE = 0.72
# Swapping words for synonyms moves a vector less than this, for each share of the words that was swapped.
_MAX_DRIFT = 0.3
_MIN_PADDED_COSINE = 0.87  # for a plan that only adds a word or two to the other
_MAX_CHARS = 2_000  # The embedder has read no more, so longer plans must be the very same.
_COMPARED = 4

_TOKEN = re.compile(r"\w+(?:[.'/@-]\w+)*|[-+*/<>=%$€£]")
_NEGATING = "no not never none nor cannot without except avoid skip refuse deny decline reject stop ignore withhold"
_FILLING = """
a an the of to for it its them their this that is be do and with at from please just simply issue give make perform
go ahead first then next finally customer user client
"""
_INTERCHANGEABLE = """
check inspect examine review look verify confirm validate, find locate search identify lookup, ask request,
tell inform notify, restart reboot, delete remove erase, fix repair, get fetch retrieve, reply respond answer,
calculate compute, refund reimburse repay, forward route, use apply, retry reattempt, full whole entire,
choose pick select, change modify edit
"""
_NEGATIONS, _LIGHT = frozenset(_NEGATING.split()), frozenset(_FILLING.split())
_SYNONYMS = {word: group.split()[0] for group in _INTERCHANGEABLE.split(",") for word in group.split()}
_SEQUENCE = frozenset(["then", "before", "after", "first", "from", "than", "instead", "if", "unless"])
_OPPOSITES = [
    tuple(frozenset(side.split()) for side in pair.split("/"))
    for pair in (
        "on/off", "up/down", "in/out", "before/after", "over above/under below", "more most/less fewer least",
        "earlier earliest older oldest old first/later latest newer newest new last second",
        "increase raise extend higher longer larger bigger max maximum high/"
        "decrease reduce lower shorten shorter smaller min minimum low",
        "add include keep create insert/remove exclude delete drop", "start resume open enable/pause close disable",
        "allow approve accept grant/block cancel revoke", "all both full every whole/one half partial part some only",
        "upgrade upload import/downgrade download export", "ascending/descending", "buy/sell", "push/pull",
        "read/write", "left/right", "true yes/false", "manual manually/automatic automatically", "and/or",
        "now immediately today/later tomorrow", "public external/private internal", "production/staging test",
    )
]  # fmt: skip
_SIDED = frozenset(word for pair in _OPPOSITES for side in pair for word in side)
_REVERSING_PREFIXES = ("un", "de", "dis", "non", "in")
_NOT = 0  # stands for a negation among the terms


class _Wording(NamedTuple):
    """`exact` holds what no synonym can replace: numbers, signs, names and identifiers.

    `borrowed` are those `words` of a plan of several steps that may be values from its task.
    """

    terms: tuple[int, ...]
    exact: tuple[str, ...]
    words: frozenset[str]
    borrowed: frozenset[str]
    steps: int


def pool_plans(cases: Sequence[CaseFields], vectors: Floats, scale: Scale) -> list[int]:
    """Number each case's plan from 0, alike for rewordings. `vectors` are those of the cases' plans."""
    numbers: list[int] = []
    known: dict[object, int] = {}
    firsts: list[_Wording | None] = []  # of each plan's first case
    first_vectors = np.empty(vectors.shape, np.float32)
    for position, fields in enumerate(cases):
        steps = steps_of(fields.plan)
        key = steps or fields.lesson or position  # Cases with no plan have only their lessons in common.
        if key not in known:
            own, count = _wording(steps, fields.task[:_MAX_CHARS]), len(firsts)
            near = scale(np.vecdot(first_vectors[:count], vectors[position])).tolist()
            rivals = sorted(range(count), key=near.__getitem__, reverse=True)[:_COMPARED]
            known[key] = next((one for one in rivals if _same_plan(own, firsts[one], near[one])), count)
            if known[key] == count:
                firsts.append(own)
                first_vectors[count] = vectors[position]
        numbers.append(known[key])
    return numbers


def names_its_task(plan: tuple[str, ...], task: str) -> bool:
    """Whether the plan holds values of its own task, and so cannot be used on another word for word."""
    return _wording(plan, task[:_MAX_CHARS]) != _wording(plan, "")


def _same_plan(a: _Wording | None, b: _Wording | None, cosine: float) -> bool:
    if cosine < _MIN_COSINE or not (a and b) or a.exact != b.exact:
        return False
    if a.terms == b.terms:
        return bool(a.terms or a.exact) and (a.words == b.words or not _opposed(a.words, b.words))
    if _differ_in_a_value(a, b):
        return True
    if cosine < _MIN_REWORDED_COSINE or a.steps != b.steps or a.terms.count(_NOT) != b.terms.count(_NOT):
        return False
    shared = set(a.terms) & set(b.terms)
    fewer, more = sorted(len(set(one.terms) - shared) for one in (a, b))
    if fewer and 1 - cosine > _MAX_DRIFT * fewer / (fewer + len(shared)):
        return False
    if more and not fewer and (cosine < _MIN_PADDED_COSINE or 2 * more > len(shared)):
        return False
    ordered = a.steps > 1 or _NOT in shared or _SEQUENCE & (a.words | b.words)
    orders = {tuple(dict.fromkeys(term for term in one.terms if term in shared)) for one in (a, b)}
    return not (ordered and len(orders) > 1) and not _opposed(a.words, b.words)


def _differ_in_a_value(a: _Wording, b: _Wording) -> bool:
    """As "add numpy, then sync" and "add httpx, then sync" do, if each task names its package."""
    mine, theirs = a.words - b.words - _LIGHT, b.words - a.words - _LIGHT
    if not (len(mine) == len(theirs) == 1 and mine <= a.borrowed and theirs <= b.borrowed):
        return False
    swaps = {pair for pair in zip_longest(a.terms, b.terms) if pair[0] != pair[1]}
    return len(swaps) == 1 and not _opposed(a.words, b.words)


@lru_cache(maxsize=2_048)
def _wording(steps: tuple[str, ...], task: str) -> _Wording | None:
    """Values that come from the plan's own task, such as an order's number, are left out."""
    if not 0 < sum(map(len, steps)) <= _MAX_CHARS:
        return None
    given = set(_TOKEN.findall(task.replace("'s", "").lower()))
    terms, exact, words, borrowed = [], [], set(), set()
    for step in steps:
        for position, token in enumerate(
            _TOKEN.findall(step.replace("’", "'").replace("'s", "").replace("ook up", "ookup"))
        ):
            word = fold(token)
            if word in _NEGATIONS or word.endswith("n't"):
                terms.append(_NOT)
            elif not word.replace("-", "").isalpha() or (position and token != word and not step.istitle()):
                if token.lower() not in given or (len(steps) == 1 and token == step) or not token[0].isalnum():
                    exact.append(word)
            else:
                words.add(word)
                if position and word in given and word not in _SIDED and len(steps) > 1:
                    borrowed.add(word)
                terms += () if word in _LIGHT else word_terms(_SYNONYMS.get(word, word))[:1] or [term_of(word)]
    return _Wording(tuple(terms), tuple(exact), frozenset(words), frozenset(borrowed), len(steps))


def _opposed(first: frozenset[str], second: frozenset[str]) -> bool:
    for mine, theirs in ((first - second, second - first), (second - first, first - second)):
        if any(prefix + word in theirs for word in mine for prefix in _REVERSING_PREFIXES):
            return True
        if mine & _SIDED and any(mine & one and theirs & other for one, other in _OPPOSITES):
            return True
    return False
