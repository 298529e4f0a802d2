-- Bearer tokens for the server. `digest` is the SHA-256 of the token, in hex; the token itself is never stored.
CREATE TABLE tokens (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    digest TEXT NOT NULL,
    name TEXT,
    read_only INTEGER NOT NULL,
    created BIGINT NOT NULL,
    PRIMARY KEY (scope, id)
) WITHOUT ROWID;
CREATE UNIQUE INDEX tokens_by_digest ON tokens (digest);
