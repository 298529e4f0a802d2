"""Which of the user's statements answers a question, and whether a later one has taken its place."""

import math
import re
from collections.abc import Callable, Collection, Mapping

from casenote.statements import heads
from casenote.statements.currency import Question
from casenote.statements.gist import answer_chances, compare
from casenote.statements.indexing import slot_key
from casenote.store import links, notes, statements
from casenote.store.statements import StoredStatement, Verdict

HITS_WEIGHED = 10
_MAX_QUESTION_CHARS = 160
_ABOUT_ME = re.compile(r"\b(?:i|my|me|we|our|user)\b", re.IGNORECASE)
# The past, the assistant's words, dates and identifiers are the ranker's to find.
_ASKS_FOR_MORE = re.compile(r"\b(?:did|was|were|used to|ago|before|previous\w*|you)\b|\d", re.IGNORECASE)
_SURE_QUESTION = 0.6
_SLOT_CANDIDATES, _STATEMENTS_WEIGHED = 24, 8
_UNSTATED = 0.3  # the chance that a best hit answers, if it has no statement
_MAX_STEPS = 20
# Log odds that a later statement is the present answer. They were tuned on questions about changed and unchanged facts.
_BIAS, _BY_ANSWER, _BY_CLOSENESS, _BY_GAP, _BY_NEWS, _BY_REPLACING = -0.35, 0.4, 1.4, 0.13, 1.6, 0.47
_IF_PAIRED, _IF_ANSWER_IS_NEWS, _IF_REPLACES_ANOTHER = 1.0, -2.2, -1.6
_LEAST_IF_SURE = -3.0  # Even a sure replacement must bear on the question, or a chain of them drifts.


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

    def current(self) -> int | None:
        """The seq of the note that says what holds now, if the query plainly asks for that."""
        question = self._question
        if not self._chances or _ASKS_FOR_MORE.search(question.text):
            return None
        if question.gist.chances[heads.QUESTION] < _SURE_QUESTION:
            return None
        fits = {one: self._gap(one) + _log_odds(chance) for one, chance in self._chances.items()}
        answer = max(fits, key=fits.__getitem__)
        if fits[answer] < _log_odds(_UNSTATED) and all(self._gap(one) for one in fits):
            return None
        # Where a link says what replaced a note, it knows better.
        if notes.successor(links.of_notes(self._timeline.transaction, [answer.note_id])[answer.note_id]):
            return None
        for _ in range(_MAX_STEPS):
            if not (later := self._successor(answer)):
                break
            answer = later
        return answer.seq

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
        if new := [one for one in said if one not in self._chances]:
            question = self._question
            chances = answer_chances(question.heads, list(map(question.gist_of, new)), question.gist)
            self._chances.update(zip(new, chances.tolist(), strict=True))

    def _gap(self, statement: StoredStatement) -> float:
        """How far its note's score lies below the best."""
        scores = self._scores.values()
        return self._scores.get(statement.seq, min(scores) - 1) - max(scores)

    def _successor(self, answer: StoredStatement) -> StoredStatement | None:
        question, timeline = self._question, self._timeline
        verdicts = (Verdict.REPLACES, Verdict.MAY_REPLACE)
        sure, unsure = (self._allowed(timeline.followers(answer, verdict)) for verdict in verdicts)
        if not sure and question.restates(answer):
            return None
        self._weigh(sure or unsure)
        later = sure or [one for one in self._chances if one.order > answer.order and one.seq != answer.seq]
        if not later:
            return None
        replacing = () if sure else statements.replacing(timeline.transaction, [one.id for one in later])
        said = question.gist_of(answer)
        replaces = compare(question.heads, [(said, question.gist_of(one)) for one in later])[:, -1].tolist()
        odds = {
            one: _BIAS
            + _BY_ANSWER * _log_odds(self._chances[one])
            + _BY_CLOSENESS * question.closeness(one)
            + _BY_GAP * self._gap(one)
            + _BY_NEWS * question.gist_of(one).change
            + _BY_REPLACING * _log_odds(chance)
            + _IF_PAIRED * (one in sure or one in unsure)
            + _IF_ANSWER_IS_NEWS * said.change
            + _IF_REPLACES_ANOTHER * (one.id in replacing)
            for one, chance in zip(later, replaces, strict=True)
        }
        best = max(reversed(later), key=odds.__getitem__)
        return best if odds[best] > (_LEAST_IF_SURE if sure else 0) else None


def _log_odds(chance: float) -> float:
    return math.log((chance + 0.01) / (1.01 - chance))
