"""Find the statements in a note: which of its clauses are facts, preferences or instructions, and the author's own."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.notes import NoteFields
from casenote.records.statements import FACT, INSTRUCTION, PREFERENCE, STATEMENT_KINDS
from casenote.search.clauses import Clause, split_clauses
from casenote.statements import heads
from casenote.statements.gist import Gist
from casenote.statements.heads import Heads

CORRECTS = "corrects"  # the key, in a note's metadata, of the id of the statement that it corrects
DOUBTFUL = "doubtful"  # the kind of a clause that is a statement only if it turns out to change another
_STATED = 0.5
_MAYBE_STATED = 0.08
_INSTRUCTS = 0.5
_CONSTRAINS = 0.5
_PASTES = 0.5
_ALWAYS_EMBEDDED = 6  # clauses of a note; the rest only if their words alone give them a chance
_WORTH_EMBEDDING = 0.05
_MAX_IMPERSONAL_CHARS = 300
_SAME_CLAUSE = 0.6  # share of a clause's terms that a model's fact must have to stand for it
_FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our|user)\b", re.IGNORECASE)
_LETTERHEAD = re.compile(r"^(?:From|Subject|Fwd?|Sent): |^Dear \w|^On .{1,80} wrote:|^-{3}", re.MULTILINE)
_BREAK = re.compile(r":\s|:$|\n")


@dataclass(frozen=True, slots=True)
class Speech:
    """All of a note that bears on its statements. Only a `trusted` one can instruct."""

    text: str
    trusted: bool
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
    corrects = corrects if isinstance(corrects, str) else None
    return Speech(fields.text, trusted, fields.pinned, fields.facts, corrects, fields.expires)


def read_gist(network: Heads, text: str, encoding: Encoding | None) -> Gist:
    words = heads.words_of(text)
    vectors = heads.word_vectors(words, encoding, network.dim)
    return Gist.of(words, vectors, *network.read(words, vectors))


def read_speeches(
    context: Context, speeches: Iterable[Speech], encodings: dict[str, Encoding]
) -> dict[Speech, list[Reading]]:
    """Adds what it embeds to `encodings`, so that a note of one clause is embedded once."""
    network = heads.heads_of(context)
    clauses = {speech: _clauses(speech) for speech in speeches}
    texts = [text for speech, own in clauses.items() for text in (*_promising(network, own), *speech.facts)]
    if network.dim:
        missing = [text for text in dict.fromkeys(texts) if text not in encodings]
        encodings.update(zip(missing, context.encode(missing), strict=True))
    gists = {text: read_gist(network, text, encodings.get(text)) for text in texts}
    return {speech: _with_facts(speech, list(_readings(speech, own, gists)), gists) for speech, own in clauses.items()}


def _clauses(speech: Speech) -> list[Clause]:
    if speech.corrects:
        return [Clause(speech.text, 0)]
    letterhead = None if speech.pinned else _LETTERHEAD.search(speech.text)
    end = letterhead.start() if letterhead else len(speech.text)
    return [clause for clause in split_clauses(speech.text) if clause.start < end and not clause.quoted]


def _promising(network: Heads, clauses: list[Clause]) -> list[str]:
    texts = [clause.own_words for clause in clauses]
    if len(texts) <= _ALWAYS_EMBEDDED or not network.dim:
        return texts
    chances = {text: heads.load(heads.WORDS_ONLY).read_words(text) for text in texts}
    idle = {text: own[heads.CHATTER] + own[heads.QUESTION] for text, own in chances.items()}
    ranked = sorted(texts, key=idle.__getitem__)
    return [text for n, text in enumerate(ranked) if n < _ALWAYS_EMBEDDED or 1 - idle[text] > _WORTH_EMBEDDING]


def _readings(speech: Speech, clauses: list[Clause], gists: dict[str, Gist]) -> Iterator[Reading]:
    read = [(clause, gists[words]) for clause in clauses if (words := clause.own_words) in gists]
    vouched = speech.pinned or bool(speech.corrects)
    for clause, gist in read if vouched else _own_words(speech.text, read):
        fact, preference, instruction = gist.chances[heads.FACT : heads.QUESTION].tolist()
        constrains = bool(gist.chances[heads.CONSTRAINT] >= _CONSTRAINS)
        stated = fact + preference + instruction >= _STATED
        if instruction >= _INSTRUCTS * (fact + preference + instruction) and stated or (speech.pinned and not stated):
            kind = INSTRUCTION
        else:
            kind = PREFERENCE if preference > fact else FACT
        if (stated or vouched) and (speech.trusted or kind != INSTRUCTION):
            yield Reading(clause.text, (clause.start, clause.end), kind, kind == INSTRUCTION or constrains, gist)
        elif fact + preference >= _MAYBE_STATED:
            yield Reading(clause.text, (clause.start, clause.end), DOUBTFUL, False, gist)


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
