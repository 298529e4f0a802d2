-- The queue gains a `kind` of work, so `note_id` may now be a case's id too.
ALTER TABLE enrichments RENAME TO enrichments_of_format_6;
CREATE TABLE enrichments (
    scope TEXT NOT NULL,
    note_id TEXT NOT NULL,
    kind TEXT NOT NULL DEFAULT 'enrich',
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
    PRIMARY KEY (scope, note_id, kind)
) WITHOUT ROWID;
INSERT INTO enrichments (
    scope, note_id, state, place, changed, worker, failures, error, error_sources, calls, input_tokens, output_tokens
) SELECT * FROM enrichments_of_format_6;
DROP TABLE enrichments_of_format_6;
CREATE INDEX enrichments_by_state ON enrichments (scope, state, place);

-- The messages that each thread has been sent, as hashes, so that a history can be sent again. A row outlives its
-- note, or a deleted message would come back with the next turn. store/turns.py describes the columns.
CREATE TABLE turns (
    scope TEXT NOT NULL,
    thread BIGINT NOT NULL,
    position BIGINT NOT NULL,
    parent BIGINT NOT NULL,
    content BIGINT NOT NULL,
    mark BIGINT NOT NULL,
    last_user BIGINT NOT NULL,
    call_start BIGINT NOT NULL,
    call_new BIGINT NOT NULL,
    item BIGINT NOT NULL,
    PRIMARY KEY (scope, thread, position)
) WITHOUT ROWID;
CREATE INDEX turns_by_content ON turns (scope, thread, content, position);

-- Rejections with the same `proposal` were made together, and are taken back together.
ALTER TABLE rejections ADD COLUMN proposal TEXT;
