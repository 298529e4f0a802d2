-- `fields` is a JSON object of all that a revision can change. `task_key` is a hash of the task, and
-- `content_key` of the task and plan. `vectors` holds the task's vector and then the plan's, as int8.
CREATE TABLE cases (
    scope TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    task_key BIGINT NOT NULL,
    content_key BIGINT NOT NULL,
    merged_into TEXT,
    created BIGINT NOT NULL,
    fields TEXT NOT NULL,
    vectors BYTES NOT NULL,
    PRIMARY KEY (scope, seq)
);
CREATE UNIQUE INDEX cases_by_id ON cases (scope, id);
CREATE INDEX cases_by_task ON cases (scope, task_key, seq);
CREATE INDEX cases_by_content ON cases (scope, content_key);

-- Each try of a case. Its id tells a repeated import from a repeated try. `wording` is the
-- task and plan as JSON, if this try spelled them otherwise than the case does.
CREATE TABLE outcomes (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    case_id TEXT NOT NULL,
    time BIGINT NOT NULL,
    reward DOUBLE PRECISION NOT NULL,
    wording TEXT,
    PRIMARY KEY (scope, id)
);
CREATE INDEX outcomes_by_case ON outcomes (scope, case_id);

-- `served` is JSON: ids and chances, and no memory's text. `vector` is the task's, by `embedder`.
-- `judged` is when the `reward` came, or 0.
CREATE TABLE recalls (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    time BIGINT NOT NULL,
    judged BIGINT NOT NULL,
    reward DOUBLE PRECISION,
    explore DOUBLE PRECISION NOT NULL,
    task_key BIGINT NOT NULL,
    task TEXT NOT NULL,
    served TEXT NOT NULL,
    embedder TEXT NOT NULL,
    vector BYTES NOT NULL,
    PRIMARY KEY (scope, id)
);
CREATE INDEX recalls_by_time ON recalls (scope, judged, time);

-- Imported training rows. `fields` is JSON: query, task, plan, reward and outcome.
-- `vector` is the query's, by `embedder`, from the first training on.
CREATE TABLE examples (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    time BIGINT NOT NULL,
    query_key BIGINT NOT NULL,
    task_key BIGINT NOT NULL,
    content_key BIGINT NOT NULL,
    fields TEXT NOT NULL,
    embedder TEXT NOT NULL,
    vector BYTES NOT NULL,
    PRIMARY KEY (scope, id)
);

-- Memories that were shown to harm, with the evidence. `lifted` is when the user reversed that, or 0.
CREATE TABLE blocks (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    lifted BIGINT NOT NULL,
    lift DOUBLE PRECISION NOT NULL,
    low DOUBLE PRECISION NOT NULL,
    high DOUBLE PRECISION NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (scope, id)
);

-- `weights` are bare float32 numbers. `report` is JSON.
CREATE TABLE checkpoints (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    created BIGINT NOT NULL,
    embedder TEXT NOT NULL,
    trained_until BIGINT NOT NULL,
    report TEXT NOT NULL,
    weights BYTES NOT NULL,
    PRIMARY KEY (scope, id)
);

-- One row a scope: the checkpoint in use, and how many outcomes came since each periodic job.
CREATE TABLE learners (
    scope TEXT NOT NULL,
    checkpoint_id TEXT,
    train_every BIGINT NOT NULL,
    since_training BIGINT NOT NULL,
    until_review BIGINT NOT NULL,
    PRIMARY KEY (scope)
);
