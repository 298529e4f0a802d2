"""Find the statements in a note: which of its clauses are facts, preferences or instructions, and the author's own."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.notes import NoteFields
from casenote.records.statements import FACT, INSTRUCTION, PREFERENCE, STATEMENT_KINDS
from casenote.search.clauses import Clause, split_clauses
from casenote.search.splitting import spans
from casenote.search.terms import words
from casenote.statements import heads
from casenote.statements.gist import Gist
from casenote.statements.heads import Heads

CORRECTS = "corrects"  # the key, in a note's metadata, of the id of the statement that it corrects
DOUBTFUL = "doubtful"  # the kind of a clause that is a statement only if it turns out to change another
_STATED = 0.5
_MAYBE_STATED = 0.08
_INSTRUCTS, _INSTRUCTS_IF_CUED, _INSTRUCTS_IN_PASSING = 0.25, 0.12, 0.6
_MANY_CLAUSES = 3
_CONSTRAINS = 0.25
_OTHERS_CONSTRAIN = 0.9
_MAYBE_LIMIT = 0.25  # added to the chance of a clause that sounds like a constraint
_PASTES = 0.5
_ALWAYS_EMBEDDED = 2  # clauses, in a note that has no more
_WORTH_EMBEDDING = 0.1
_MAX_IMPERSONAL_CHARS = 300
_SAME_CLAUSE = 0.45  # share of a clause's terms that a model's fact must have to stand for it
_FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our|user)\b", re.IGNORECASE)
_LETTERHEAD = re.compile(
    r"^(?:From|Subject|Fwd?|Sent|Observation|Tool result|Tool output):\s|^Dear \w|^On .{1,80} wrote:|^-{3}",
    re.MULTILINE,
)
_LASTING = re.compile(r"\b(?:always|never|ever|every|whenever|from (?:now|here)|forward|future|call me)\b", re.I)
_EMPTY_WORDS = frozenset("always do don dont ever hello hey hi never no none not nothing please stop yes".split())  # noqa: SIM905
_STATEMENT_ID = re.compile(r":[0-9a-f]{8}$")
_BREAK = re.compile(r":\s|:$|\n")


@dataclass(frozen=True, slots=True)
class Speech:
    """All of a note that bears on its statements. Only a `trusted` one can instruct.

    It is the `users` unless it names another author and has no role, as in a chat between people.
    """

    text: str
    trusted: bool
    users: bool
    pinned: bool
    facts: tuple[str, ...]
    corrects: str | None
    expires: object


@dataclass(frozen=True, slots=True)
class Reading:
    """A statement before it is stored. `fact` is the place of a model's wording of it, which `text` then is."""

    text: str
    span: tuple[int, int]
    kind: str
    standing: bool
    gist: Gist
    fact: int | None = None


def speech_of(fields: NoteFields) -> Speech | None:
    """None for a note that speaks for no user: the assistant's, a tool's, a document, or an article's paragraph."""
    trusted = fields.role == "user" or fields.pinned
    if not trusted:
        impersonal = len(fields.text) > _MAX_IMPERSONAL_CHARS and not _FIRST_PERSON.search(fields.text, 0, 1_000)
        if fields.role or fields.source or impersonal:
            return None
    corrects = fields.metadata.get(CORRECTS)
    corrects = corrects if isinstance(corrects, str) and _STATEMENT_ID.search(corrects) else None
    return Speech(
        fields.text, trusted, trusted or not fields.author, fields.pinned, fields.facts, corrects, fields.expires
    )


def read_gist(network: Heads, text: str, encoding: Encoding | None, before: str = "") -> Gist:
    words = heads.words_of(text)
    vectors = heads.word_vectors(words, encoding, network.dim, before)
    return Gist.of(words, vectors, *network.read(words, vectors))


def read_speeches(
    context: Context, speeches: Iterable[Speech], encodings: dict[str, Encoding]
) -> dict[Speech, list[Reading]]:
    """Adds what it embeds to `encodings`, from which the passages are then built.

    Each clause is first read from its passage's word vectors, which costs no embedding. Its neighbours blur those, so
    one of the user's own that may state something is then embedded alone.
    """
    network = heads.heads_of(context)

    def embed(texts: Iterable[str]) -> None:
        if missing := [text for text in dict.fromkeys(texts) if network.dim and text not in encodings]:
            encodings.update(zip(missing, context.encode(missing), strict=True))

    placed = {speech: list(_placed_clauses(speech)) for speech in speeches}
    embed(passage for own in placed.values() for _, passage, _ in own)
    rough = {
        speech: [
            (one, read_gist(network, one.own_words, encodings.get(passage), before)) for one, passage, before in own
        ]
        for speech, own in placed.items()
    }
    again = {
        (speech, clause): clause.own_words
        for speech, own in rough.items()
        for clause, gist in own
        if network.dim and clause.own_words != speech.text and _deserves_a_pass(speech, gist, len(own))
    }
    texts = [*again.values(), *(fact for speech in rough for fact in speech.facts)]
    embed(texts)
    alone = {text: read_gist(network, text, encodings.get(text)) for text in texts}
    readings = {}
    for speech, own in rough.items():
        read = [(clause, alone[again[speech, clause]] if (speech, clause) in again else gist) for clause, gist in own]
        readings[speech] = _with_facts(speech, list(_readings(speech, read)), alone)
    return readings


def _placed_clauses(speech: Speech) -> Iterator[tuple[Clause, str, str]]:
    """Each clause with its passage, and the part of that which comes before it."""
    passages = list(spans(speech.text))
    for clause in _clauses(speech):
        start, end = passages[max(bisect_right(passages, clause.start, key=lambda span: span[0]) - 1, 0)]
        if speech.users or not (clause.text.endswith("?") or clause.text.count(" ") < 2):
            yield clause, speech.text[start:end], speech.text[start : clause.start]


def _deserves_a_pass(speech: Speech, gist: Gist, clauses: int) -> bool:
    idle = gist.chances[heads.CHATTER] + gist.chances[heads.QUESTION]
    return speech.users and (clauses <= _ALWAYS_EMBEDDED or 1 - idle > _WORTH_EMBEDDING)


def _clauses(speech: Speech) -> list[Clause]:
    if speech.corrects:
        return [Clause(speech.text, 0)]
    letterhead = None if speech.pinned else _LETTERHEAD.search(speech.text)
    end = letterhead.start() if letterhead else len(speech.text)
    own = [clause for clause in split_clauses(speech.text) if clause.start < end and not clause.quoted]
    return own if speech.pinned else [clause for clause in own if _is_latin(clause.text)]


def _is_latin(text: str) -> bool:
    """The networks know English alone, and of other scripts they make nonsense."""
    return text.isascii() or 2 * sum(letter < "\u0250" for letter in text) > len(text)


def _readings(speech: Speech, read: list[tuple[Clause, Gist]]) -> Iterator[Reading]:
    vouched = speech.pinned or bool(speech.corrects)
    for clause, gist in read if vouched else _own_words(speech.text, read):
        # A bare "No" or "Never" answers a question, and means nothing away from it.
        if _EMPTY_WORDS.issuperset(words(clause.text)) and not (vouched and len(read) == 1):
            continue
        fact, preference, instruction = gist.chances[heads.FACT : heads.QUESTION].tolist()
        constrains = bool(gist.chances[heads.CONSTRAINT] >= (_CONSTRAINS if speech.users else _OTHERS_CONSTRAIN))
        instructs = instruction >= _bar_to_instruct(clause, len(read))
        stated = instructs or fact + preference + constrains * _MAYBE_LIMIT >= _STATED
        kind = PREFERENCE if preference > fact else FACT
        if instructs or (speech.pinned and not stated):
            kind = INSTRUCTION
        if (stated or vouched) and (speech.trusted or kind != INSTRUCTION):
            yield Reading(clause.text, (clause.start, clause.end), kind, kind == INSTRUCTION or constrains, gist)
        elif speech.users and fact + preference >= _MAYBE_STATED and gist.change >= _MAYBE_STATED:
            yield Reading(clause.text, (clause.start, clause.end), DOUBTFUL, False, gist)


def _bar_to_instruct(clause: Clause, clauses: int) -> float:
    """A long message has many chances to be misread, so it needs more proof, unless the clause says that it lasts."""
    if _LASTING.search(clause.own_words):
        return _INSTRUCTS_IF_CUED
    return _INSTRUCTS_IN_PASSING if clauses >= _MANY_CLAUSES else _INSTRUCTS


def _own_words(text: str, read: list[tuple[Clause, Gist]]) -> list[tuple[Clause, Gist]]:
    """Leaves out what follows "Summarise this:", and the paragraphs before a closing "What do you make of that?"."""
    for n, (clause, gist) in enumerate(read):
        pastes, introduces = gist.chances[[heads.PASTES, heads.INTRODUCES]].tolist()
        # After a colon, the words are another's unless the lead-in says otherwise.
        if pastes < _PASTES and not (clause.text.endswith(":") and pastes > max(introduces, 0.1)):
            continue
        if opening := _BREAK.search(text, clause.start, len(text.rstrip())):
            ends_here = clause.end if opening.start() < clause.end else opening.start()
            return read[:n] + [one for one in read[n + 1 :] if one[0].start < ends_here]
        last_line = text.rfind("\n", 0, clause.start)
        return [one for one in read if one[0].start > last_line and one[0] is not clause]
    return read


def _with_facts(speech: Speech, readings: list[Reading], gists: dict[str, Gist]) -> list[Reading]:
    """A model's fact rewords the clause that it came from, or else stands alone. It is never an instruction."""
    for place, text in enumerate(speech.facts):
        gist = gists[text]
        shares = [_share(one.gist.terms, gist.terms) * (one.fact is None) for one in readings]
        if max(shares, default=0) >= _SAME_CLAUSE:
            if (source := readings[n := shares.index(max(shares))]).kind != INSTRUCTION:
                readings[n] = replace(source, text=text, fact=place, kind=source.kind.replace(DOUBTFUL, FACT))
        elif (kind := STATEMENT_KINDS[gist.chances[heads.FACT : heads.QUESTION].argmax()]) != INSTRUCTION:
            readings.append(Reading(text, (0, 0), kind, False, gist, place))
    return readings


def _share(terms: Sequence[int], others: Sequence[int]) -> float:
    return sum(term in others for term in terms) / max(len(terms), 1)
