-- The steps that a scope of an older format still lacks, because they need more than SQL. Each has been taken for
-- the items up to the seq `done`. Items after `last` were written in the new format.
CREATE TABLE upgrades (
    scope TEXT NOT NULL,
    step TEXT NOT NULL,
    done BIGINT NOT NULL,
    last BIGINT NOT NULL,
    PRIMARY KEY (scope, step)
) WITHOUT ROWID;
INSERT INTO upgrades SELECT scope, 'labels', 0, max(seq) FROM notes GROUP BY scope;
INSERT INTO upgrades SELECT scope, 'notes', 0, max(seq) FROM notes GROUP BY scope;
INSERT INTO upgrades SELECT scope, 'cases', 0, max(seq) FROM cases GROUP BY scope;
