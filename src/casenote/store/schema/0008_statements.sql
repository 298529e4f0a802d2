-- What notes state. It is rebuilt from the notes, and holds none of their text. An id is the note's seq * 256 plus the
-- statement's place in it, and `digest` is of its words. store/statements.py describes the other columns.
CREATE TABLE statements (
    scope TEXT NOT NULL,
    id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    note_id TEXT NOT NULL,
    digest BIGINT NOT NULL,
    kind TEXT NOT NULL,
    standing INTEGER NOT NULL,
    speaker BIGINT NOT NULL,
    time BIGINT NOT NULL,
    expires BIGINT,
    span_start BIGINT NOT NULL,
    span_end BIGINT NOT NULL,
    fact INTEGER,
    gist BYTES NOT NULL,
    PRIMARY KEY (scope, seq, id)
) WITHOUT ROWID;

-- Statements by their terms and slots, so that a new one meets only a few of the others.
CREATE TABLE statement_keys (
    scope TEXT NOT NULL,
    term BIGINT NOT NULL,
    time BIGINT NOT NULL,
    id BIGINT NOT NULL,
    PRIMARY KEY (scope, term, time, id)
) WITHOUT ROWID;

-- Pairs of statements on one matter. Nothing is marked on the older, so deleting the newer restores it.
CREATE TABLE statement_pairs (
    scope TEXT NOT NULL,
    older BIGINT NOT NULL,
    newer BIGINT NOT NULL,
    verdict INTEGER NOT NULL,
    PRIMARY KEY (scope, older, newer)
) WITHOUT ROWID;
CREATE INDEX statement_pairs_by_newer ON statement_pairs (scope, newer);

-- The statements that the user has said are none.
CREATE TABLE dismissals (
    scope TEXT NOT NULL,
    note_id TEXT NOT NULL,
    digest BIGINT NOT NULL,
    PRIMARY KEY (scope, note_id, digest)
) WITHOUT ROWID;
