-- A service token covers every scope that starts with `prefix`. Without one, a token covers its own scope alone.
ALTER TABLE tokens ADD COLUMN prefix TEXT;

-- The keys of recent writes that must not be made twice.
CREATE TABLE requests (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    created BIGINT NOT NULL,
    PRIMARY KEY (scope, id)
) WITHOUT ROWID;
CREATE INDEX requests_by_time ON requests (scope, created);

-- JSON values that are kept as given, and never indexed. `note` is the note that makes one searchable, if any.
CREATE TABLE items (
    scope TEXT NOT NULL,
    collection TEXT NOT NULL,
    key TEXT NOT NULL,
    position BIGINT NOT NULL,
    value TEXT NOT NULL,
    note TEXT,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (scope, collection, key)
);
CREATE INDEX items_in_order ON items (scope, collection, position);
CREATE INDEX items_by_note ON items (scope, note);
