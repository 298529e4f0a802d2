-- The model's work on each note. `state` is waiting, running, failed or done, since the time `changed`; a running
-- row's worker renews that time as its lease. `place` is the scope's clock when the note was queued.
-- `error_sources` is a JSON list of the other notes whose words the error quotes.
CREATE TABLE enrichments (
    scope TEXT NOT NULL,
    note_id TEXT NOT NULL,
    state TEXT NOT NULL,
    place BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    worker TEXT,
    failures BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    error_sources TEXT,
    calls BIGINT NOT NULL DEFAULT 0,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (scope, note_id)
) WITHOUT ROWID;
CREATE INDEX enrichments_by_state ON enrichments (scope, state, place);

-- Notes and cases that tidy must leave out of one kind of proposal.
CREATE TABLE rejections (
    scope TEXT NOT NULL,
    item_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (scope, item_id, kind)
) WITHOUT ROWID;
