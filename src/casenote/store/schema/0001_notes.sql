-- Types are written for both databases: BYTES is a binary string, and a table marked
-- WITHOUT ROWID is an ordinary one on PostgreSQL. Times are microseconds since 1970, UTC.

CREATE TABLE settings (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

-- `clock` numbers everything written to a scope. A new `epoch` tells caches to start again.
CREATE TABLE scopes (
    scope TEXT NOT NULL PRIMARY KEY,
    clock BIGINT NOT NULL,
    epoch TEXT NOT NULL
) WITHOUT ROWID;

-- `fields` is a JSON object of everything but the text; `time` and `retired` repeat two of its members.
CREATE TABLE notes (
    scope TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    time BIGINT NOT NULL,
    retired INTEGER NOT NULL,
    created BIGINT NOT NULL,
    retrieval_count BIGINT NOT NULL,
    last_accessed BIGINT,
    fields TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (scope, seq)
);
CREATE UNIQUE INDEX notes_by_id ON notes (scope, id);

-- Hashes of whatever notes are looked up by: tags, author, thread, metadata, names and content.
CREATE TABLE labels (
    scope TEXT NOT NULL,
    label BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (scope, label, seq)
) WITHOUT ROWID;
CREATE INDEX labels_by_note ON labels (scope, seq);

CREATE TABLE links (
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    strength DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scope, source, target, kind)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (scope, target);

-- `shelf` is 0 for a note and 1 for a case. Revisions that share a `batch` are undone together.
CREATE TABLE revisions (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    shelf INTEGER NOT NULL,
    item_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    batch TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (scope, id)
);
CREATE INDEX revisions_by_item ON revisions (scope, shelf, item_id, seq);
CREATE INDEX revisions_by_batch ON revisions (scope, batch);

-- The other notes that a revision drew on, so that deleting one of them can withdraw it.
CREATE TABLE revision_sources (
    scope TEXT NOT NULL,
    note_id TEXT NOT NULL,
    revision_id TEXT NOT NULL,
    PRIMARY KEY (scope, note_id, revision_id)
) WITHOUT ROWID;

-- The search index, which can be rebuilt from notes and cases. A passage's id is its item's seq * 65536
-- plus its place in the item.
CREATE TABLE passages (
    scope TEXT NOT NULL,
    shelf INTEGER NOT NULL,
    id BIGINT NOT NULL,
    author TEXT,
    thread BIGINT NOT NULL,
    time BIGINT NOT NULL,
    traits INTEGER NOT NULL,
    vector BYTES NOT NULL,
    terms BYTES NOT NULL,
    PRIMARY KEY (scope, shelf, id)
);

CREATE TABLE passage_words (
    scope TEXT NOT NULL,
    id BIGINT NOT NULL,
    bits BYTES NOT NULL,
    PRIMARY KEY (scope, id)
);

-- When each item's passages were last replaced or removed, for caches to catch up from.
CREATE TABLE passage_changes (
    scope TEXT NOT NULL,
    shelf INTEGER NOT NULL,
    seq BIGINT NOT NULL,
    clock BIGINT NOT NULL,
    PRIMARY KEY (scope, shelf, seq)
) WITHOUT ROWID;
CREATE INDEX passage_changes_by_clock ON passage_changes (scope, shelf, clock);
