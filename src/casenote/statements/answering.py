"""Which of the user's statements answers a question, and whether a later one has taken its place."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casenote.statements import heads
from casenote.statements.currency import Question
from casenote.statements.gist import answer_chances, compare
from casenote.statements.indexing import slot_key
from casenote.statements.reading import DOUBTFUL
from casenote.store import links, notes, statements
from casenote.store.index import Floats
from casenote.store.statements import StoredStatement, Verdict

HITS_WEIGHED = 10
_MAX_QUESTION_CHARS = 160
_ABOUT_ME = re.compile(r"\b(?:i|my|me|we|our|user)\b", re.IGNORECASE)
# The past, the assistant's words, dates and identifiers are the ranker's to find.
_ASKS_FOR_MORE = re.compile(r"\b(?:did|was|were|used to|ago|before|previous\w*|you)\b|\d", re.IGNORECASE)
_SURE_QUESTION = 0.6
_SLOT_CANDIDATES, _STATEMENTS_WEIGHED = 24, 8
_MAX_STEPS = 20
_CHANGES = (Verdict.REPLACES, Verdict.MAY_REPLACE)
_FEATURES = 38  # of an option. Those that do not apply to it come last, and are 0.
_MAX_FOLLOWERS = 4
_FAR_BEHIND = -12.0  # in score


class Match(NamedTuple):
    """What the ranker made of a note. `gap` is how far its score lies below the best."""

    gap: float = _FAR_BEHIND
    topic: float = 0.0
    words: float = 0.0
    terms: float = 0.0


Matcher = Callable[[int], Match]  # by seq


class Answers:
    """`scores` are those of the best notes, by seq. `passing` picks the seqs that pass the search's filters."""

    def __init__(
        self, question: Question, scores: Mapping[int, float], passing: Callable[[list[int]], Collection[int]]
    ) -> None:
        self._question, self._timeline = question, question.timeline
        self._scores, self._passing = scores, passing
        self._chances: dict[StoredStatement, float] = {}
        if scores and len(question.text) <= _MAX_QUESTION_CHARS:
            self._weigh(self._candidates())

    @property
    def stated(self) -> float | None:
        """The chance that one of the user's statements answers; None if there was none to weigh."""
        return max(self._chances.values(), default=None)

    def current(self, match: Matcher) -> int | None:
        """The seq of the note that says what holds now, if the query plainly asks for that."""
        if not (answer := self.likeliest()):
            return None
        weights = _weights(weights_file(self._question.heads))
        for step in range(_MAX_STEPS):
            options, features = self.options(answer, match, first=not step)
            scores = np.maximum(features @ weights["hidden"] + weights["bias"], 0) @ weights["output"]
            if (chosen := options[scores.argmax()]) is None or chosen == answer:
                return chosen.seq if chosen else None
            answer = chosen
        return answer.seq

    def likeliest(self) -> StoredStatement | None:
        """The statement that best fits a question about the present, though it may no longer hold."""
        question = self._question
        if not self._chances or _ASKS_FOR_MORE.search(question.text):
            return None
        if question.gist.chances[heads.QUESTION] < _SURE_QUESTION:
            return None
        answer = max(self._chances, key=lambda one: self._gap(one) + _log_odds(self._chances[one]))
        # Where a link says what replaced a note, it knows better.
        linked = notes.successor(links.of_notes(self._timeline.transaction, [answer.note_id])[answer.note_id])
        return None if linked else answer

    def options(
        self, answer: StoredStatement, match: Matcher, *, first: bool
    ) -> tuple[list[StoredStatement | None], Floats]:
        """What could stand in the answer's place, itself included, and a row of features for each.

        After the `first` choice, only later statements can. None stands for a best hit that has no statement.
        """
        timeline = self._timeline
        timeline.load(list(self._chances))
        sure, unsure = (self._allowed(timeline.followers(answer, verdict))[-_MAX_FOLLOWERS:] for verdict in _CHANGES)
        self._weigh([*sure, *unsure])
        later = [one for one in self._chances if one.order > answer.order and one.seq != answer.seq]
        own = list(self._chances) if first else [answer, *later]
        if not sure and self._question.restates(answer):
            own = [answer]
        timeline.load(own)
        replacing = statements.replacing(timeline.transaction, [one.id for one in own])
        successions = dict(zip(later, self._successions(answer, later, match), strict=True))
        rows = []
        for one in own:
            row = [*_of_note(match(one.seq), stated=True), *self._of_statement(one)]
            row += [one == answer, one.order < answer.order, one.id in replacing]
            if one in successions:
                row += [1, not first, one in sure, one in unsure, one.id in replacing, *successions[one]]
            rows.append(row)
        best = max(self._scores, key=self._scores.__getitem__)
        unstated = [None] if first and all(one.seq != best for one in own) else []
        rows += [_of_note(match(best), stated=False) for _ in unstated]
        return [*own, *unstated], np.array([row + [0] * (_FEATURES - len(row)) for row in rows], np.float32)

    def _of_statement(self, statement: StoredStatement) -> list[float]:
        question, gist = self._question, self._question.gist_of(statement)
        return [
            _log_odds(self._chances[statement]), question.closeness(statement), gist.shared_slot(question.gist),
            gist.slots[0], gist.change, gist.first_person, statement.kind == DOUBTFUL,
            *gist.chances[[heads.CHATTER, heads.QUESTION, heads.ADDS]].tolist(),
            *(bool(gist.playing(part)) for part in (heads.SUBJECT, heads.VALUE)),
            *(bool(self._timeline.follower(statement, verdict)) for verdict in _CHANGES),
        ]  # fmt: skip

    def _successions(self, answer: StoredStatement, later: list[StoredStatement], match: Matcher) -> list[list[float]]:
        """For each later statement, what speaks for its having taken the answer's place."""
        question, said, rows = self._question, self._question.gist_of(answer), []
        compared = compare(question.heads, [(said, question.gist_of(one)) for one in later]).tolist() if later else []
        for one, (_, repeats, replaces) in zip(later, compared, strict=True):
            gist, topic = question.gist_of(one), match(one.seq).topic
            fits = [_log_odds(self._chances[answer]), _log_odds(self._chances[one]), question.closeness(one)]
            news = [_log_odds(replaces), repeats, said.closeness(gist), said.change, gist.change]
            rows.append([*fits, *news, topic, topic * match(answer.seq).topic])
        return rows

    def _candidates(self) -> list[StoredStatement]:
        question, transaction, at = self._question, self._timeline.transaction, self._timeline.at
        found = statements.of_user(transaction, self._scores, at)
        if (found or _ABOUT_ME.search(question.text)) and (slot := int(question.gist.slots.argmax())):
            keyed = statements.until(transaction, [slot_key(slot)], at, _SLOT_CANDIDATES)
            found += self._allowed(list(statements.by_id(transaction, {one for _, _, one in keyed}, at).values()))
        closest = sorted(dict.fromkeys(one for one in found if not one.speaker), key=question.closeness, reverse=True)
        return closest[:_STATEMENTS_WEIGHED] + [one for one in closest[_STATEMENTS_WEIGHED:] if not self._gap(one)][:1]

    def _allowed(self, said: list[StoredStatement]) -> list[StoredStatement]:
        passing = self._passing(sorted({one.seq for one in said})) if said else ()
        return [one for one in said if one.seq in passing]

    def _weigh(self, said: list[StoredStatement]) -> None:
        if new := [one for one in dict.fromkeys(said) if one not in self._chances]:
            question = self._question
            chances = answer_chances(question.heads, list(map(question.gist_of, new)), question.gist)
            self._chances.update(zip(new, chances.tolist(), strict=True))

    def _gap(self, statement: StoredStatement) -> float:
        """How far its note's score lies below the best."""
        scores = self._scores.values()
        return self._scores.get(statement.seq, min(scores) - 1) - max(scores)


def _of_note(match: Match, *, stated: bool) -> list[float]:
    return [stated, max(match.gap, _FAR_BEHIND) / 3, match.gap >= 0, match.topic, match.words, match.terms]


def _log_odds(chance: float) -> float:
    return math.log((chance + 0.01) / (1.01 - chance))


def weights_file(network: heads.Heads) -> Path:
    """Of the network that scores the options, which `scripts/fit_answering.py` writes."""
    return Path(__file__).with_name("weights") / f"answering-{'default' if network.dim else heads.WORDS_ONLY}.npz"


@cache
def _weights(file: Path) -> dict[str, Floats]:
    with np.load(file) as arrays:
        return dict(arrays)
