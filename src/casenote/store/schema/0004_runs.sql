-- Runs of the agent. A run has the id of its recall. `task_key` is as in `cases`.
-- `trace` is JSON: the answer, plan, steps, usage and the ids of the memories shown.
CREATE TABLE runs (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    created BIGINT NOT NULL,
    task_key BIGINT NOT NULL,
    task TEXT NOT NULL,
    trace TEXT NOT NULL,
    reward DOUBLE PRECISION,
    PRIMARY KEY (scope, id)
);
CREATE INDEX runs_by_time ON runs (scope, created);
CREATE INDEX runs_by_task ON runs (scope, task_key);

-- The notes and cases that a trace may quote, so that deleting one can find it.
CREATE TABLE run_sources (
    scope TEXT NOT NULL,
    memory_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    PRIMARY KEY (scope, memory_id, run_id)
);
