"""Store notes' statements, and pair each with the few others on its matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from casenote.context import Context
from casenote.records.statements import FACT, INSTRUCTION
from casenote.statements.gist import Gist, compare
from casenote.statements.heads import ADDS, CHATTER, Heads, heads_of
from casenote.statements.reading import CORRECTS, DOUBTFUL, Reading
from casenote.store import notes, statements
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.statements import PLACE_BITS, StoredStatement, Verdict
from casenote.store.values import digest, to_micros

# Terms fill 32 bits, and these keys lie above them.
STANDING_KEY = 1 << 40
_MAX_TERM_KEYS = 8
_LIKELY_SLOT = 0.12
_PER_KEY = 16
_COMPARED, _COMPARED_FOR_OTHERS = 8, 3
_MAYBE_NEWS, _LATEST, _COMPARED_BY_MEANING = 0.3, 200, 3
_SURE, _UNSURE = 0.75, 0.25
_MAYBE_CHATTER, _SURE_IF_CHATTER = 0.15, 0.9
_ANNOUNCED = 0.6
_SURE_IF_ANNOUNCED, _UNSURE_IF_ANNOUNCED = 0.45, 0.1
_UNSURE_IF_ECHOED = 0.02
_REPEATS = 0.6


def slot_key(slot: int) -> int:
    return STANDING_KEY + slot


def public_id(statement: StoredStatement) -> str:
    """It outlives an export, which renumbers the rows."""
    return f"{statement.note_id}:{statement.digest:08x}"


def find(transaction: Transaction, statement_id: str, at: int | None = None) -> StoredStatement | None:
    seqs = notes.seqs_of(transaction, [statement_id.rpartition(":")[0]])
    own = statements.of_notes(transaction, seqs.values(), at)
    return next((statement for statement in own if public_id(statement) == statement_id), None)


def add(context: Context, transaction: Transaction, note: StoredNote, readings: Sequence[Reading]) -> None:
    corrects = note.fields.metadata.get(CORRECTS)
    corrected = find(transaction, corrects) if readings and isinstance(corrects, str) else None
    if corrected and corrected.standing and not (note.fields.role == "user" or note.fields.pinned):
        corrected = None
    for statement, reading in zip(_rows(note, readings), readings, strict=True):
        if corrected:
            standing = statement.standing or int(corrected.kind == INSTRUCTION)
            statement = statement._replace(kind=corrected.kind, standing=standing)
            statements.add_pairs(transaction, [(corrected.id, statement.id, Verdict.REPLACES)])
        keys = _keys(statement.gist)
        pairs = list(_pairs(transaction, heads_of(context), statement, reading.gist, keys))
        if statement.kind == DOUBTFUL:
            if not (pairs := [pair for pair in pairs if pair[1] == statement.id and pair[2] != Verdict.REPEATS]):
                continue
            if any(verdict == Verdict.REPLACES for _, _, verdict in pairs):
                statement = statement._replace(kind=FACT)
        if pairs:
            statements.add_pairs(transaction, pairs)
        statements.insert(transaction, statement, [*keys, *[STANDING_KEY] * statement.standing])


def replace(context: Context, transaction: Transaction, note: StoredNote, readings: Sequence[Reading]) -> None:
    """An edit that changes no statement leaves their pairs alone."""
    rows = {row.id: row for row in _rows(note, readings)}
    sure = {row.id for row in rows.values() if row.kind != DOUBTFUL}
    stored = statements.of_notes(transaction, [note.seq])
    same = all(one.id in rows and rows[one.id] in (one, one._replace(kind=DOUBTFUL)) for one in stored)
    if not (stored and same and sure <= {one.id for one in stored}):
        remove(transaction, note.seq)
        add(context, transaction, note, readings)


def remove(transaction: Transaction, seq: int) -> None:
    for statement in statements.of_notes(transaction, [seq]):
        statements.remove(transaction, statement, [*_keys(statement.gist), STANDING_KEY])


def _rows(note: StoredNote, readings: Sequence[Reading]) -> Iterator[StoredStatement]:
    fields = note.fields
    named = fields.author and fields.author.lower() != "user"
    for place, reading in enumerate(readings):
        start, end = reading.span
        yield StoredStatement(
            id=(note.seq << PLACE_BITS) + place,
            seq=note.seq,
            note_id=note.id,
            digest=digest(note.text[start:end] or reading.text) % 2**32,
            kind=reading.kind,
            standing=int(reading.standing),
            speaker=digest(str(fields.author).casefold()) if named else 0,
            time=to_micros(note.time),
            expires=to_micros(fields.expires) if fields.expires else None,
            span_start=start,
            span_end=end,
            fact=reading.fact,
            gist=reading.gist.pack(),
        )


def _keys(packed: bytes) -> list[int]:
    """From the stored form, so that removal finds the very same."""
    gist = Gist.unpack(packed)
    slots = np.flatnonzero(gist.slots >= _LIKELY_SLOT).tolist()
    return [*(slot_key(slot) for slot in slots if slot), *list(dict.fromkeys(gist.terms))[:_MAX_TERM_KEYS]]


def _pairs(
    transaction: Transaction, network: Heads, new: StoredStatement, gist: Gist, keys: list[int]
) -> Iterator[tuple[int, int, Verdict]]:
    pairs = []
    candidates = _nearest(transaction, new, keys) | _alike(transaction, new, gist)
    for other in statements.by_id(transaction, candidates).values():
        others = Gist.unpack(other.gist)
        if _comparable(new, gist, other, others):
            pairs.append(sorted([(other, others), (new, gist)], key=lambda one: one[0].order))
    if not pairs:
        return
    chances = compare(network, [(older[1], newer[1]) for older, newer in pairs]).tolist()
    likeliest = max(replaces for _, _, replaces in chances)
    for ((older, before), (newer, said)), (_, repeats, replaces) in zip(pairs, chances, strict=True):
        # An announced change is of something, so its likeliest object needs less proof.
        announced = said.change >= _ANNOUNCED and replaces == likeliest
        sure, unsure = (_SURE_IF_ANNOUNCED, _UNSURE_IF_ANNOUNCED) if announced else (_SURE, _UNSURE)
        # To drop an allergy is worse than to keep an old address.
        if older.standing:
            sure = _SURE
        if said.chances[CHATTER] >= _MAYBE_CHATTER or said.chances[ADDS] >= _MAYBE_CHATTER:
            sure = _SURE_IF_CHATTER
        if said.change >= _ANNOUNCED and not set(said.terms).isdisjoint(before.terms):
            unsure = _UNSURE_IF_ECHOED
        if (
            repeats >= _REPEATS and not (said.change >= _ANNOUNCED and replaces >= unsure)
        ) or older.digest == newer.digest:
            yield older.id, newer.id, Verdict.REPEATS
        elif newer.kind == INSTRUCTION:
            # Whether it contradicts the older or only rewords it, it takes its place.
            if repeats + replaces >= _UNSURE:
                yield older.id, newer.id, Verdict.REPLACES if repeats + replaces >= _REPEATS else Verdict.MAY_REPLACE
        elif replaces >= unsure:
            yield older.id, newer.id, Verdict.REPLACES if replaces >= sure else Verdict.MAY_REPLACE


def _nearest(transaction: Transaction, new: StoredStatement, keys: list[int]) -> set[int]:
    """Those that share the most and the rarest keys with it, and of equals the nearest in time."""
    if not keys:
        return set()
    postings = defaultdict(list)
    found = statements.until(transaction, keys, new.time, _PER_KEY) + statements.after(transaction, keys, new.time)
    for key, time, other in found:
        if other >> PLACE_BITS != new.seq:
            postings[key].append((abs(time - new.time), -other))
    scores: defaultdict[tuple[int, int], float] = defaultdict(float)
    for key, own in postings.items():
        for posting in own:
            scores[posting] += (2 if key > STANDING_KEY else 1) * len(own) ** -0.5
    most = _COMPARED_FOR_OTHERS if new.speaker else _COMPARED
    return {-other for _, other in sorted(scores, key=lambda posting: (-scores[posting], posting))[:most]}


def _alike(transaction: Transaction, new: StoredStatement, gist: Gist) -> set[int]:
    """News often shares no word with what it replaces, so the user's is also held against their latest statements."""
    if new.speaker or not gist.signs.size or (gist.change < _MAYBE_NEWS and new.kind != INSTRUCTION):
        return set()
    latest = statements.latest_gists(transaction, new.seq, _LATEST)
    ids = list(latest)
    return {ids[n] for n in gist.most_alike(list(latest.values()), _COMPARED_BY_MEANING)}


def _comparable(one: StoredStatement, gist: Gist, other: StoredStatement, others: Gist) -> bool:
    if (one.kind == INSTRUCTION) != (other.kind == INSTRUCTION):
        return False
    if 0 != gist.identifier != others.identifier != 0:
        return False
    # Gists differ in shape only while a store is being embedded anew.
    if gist.signs.shape[1] != others.signs.shape[1] or len(gist.chances) != len(others.chances):
        return False
    # Anyone can move the deadline, but only its owner can move "my home".
    return one.speaker == other.speaker or not (gist.personal or others.personal or one.standing or other.standing)
