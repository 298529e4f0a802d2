-- `advised` is 1 if the recall showed a plan to follow and 0 if not; older recalls do not say.
-- `repeated` is 1 if the agent then used a plan that the prompt warned against, and 0 if it heeded the warning.
ALTER TABLE recalls ADD COLUMN advised INTEGER;
ALTER TABLE recalls ADD COLUMN repeated INTEGER;

-- Each piece of text that a prompt showed, once however many recalls showed it. `source` is the id of the note,
-- case or lesson whose text it is, and `version` a short hash of it. `note` repeats it for a note. `used` is when
-- it was last shown.
CREATE TABLE snapshots (
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    version BIGINT NOT NULL,
    note TEXT,
    text TEXT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (scope, source, version)
);
CREATE INDEX snapshots_by_note ON snapshots (scope, note);

-- What a model drew from the case `failure` beside the case `success`. A revision is a new row, which names the one
-- that it `revises`. `gain` sums, over the `tries` in which it was shown, the reward less what was expected.
CREATE TABLE lessons (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    created BIGINT NOT NULL,
    text TEXT NOT NULL,
    failure TEXT NOT NULL,
    success TEXT NOT NULL,
    revises TEXT,
    wins BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    gain DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scope, id)
);
