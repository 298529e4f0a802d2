-- On SQLite, copies of runs of `passages` as columns, because a process reads a few large rows much faster than many
-- small ones. A pack holds every passage whose id, shifted right by 26 bits, is its `number`. Any pack may be absent.
-- `authors` is a JSON list. `facts` has six little-endian int64 for each passage: id, place in `authors`, thread, time,
-- traits and bytes of terms.
CREATE TABLE passage_packs (
    scope TEXT NOT NULL,
    shelf INTEGER NOT NULL,
    number BIGINT NOT NULL,
    authors TEXT NOT NULL,
    facts BYTES NOT NULL,
    vectors BYTES NOT NULL,
    terms BYTES NOT NULL,
    PRIMARY KEY (scope, shelf, number)
);

-- These spare counting, paging and `as_of` from reading every note.
CREATE INDEX notes_by_state ON notes (scope, retired, seq, time);
CREATE INDEX supersessions ON links (scope, kind, target) WHERE kind = 'supersedes';
