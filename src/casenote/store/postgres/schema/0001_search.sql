-- What PostgreSQL needs beside the shared tables to search `passages`. Triggers keep it in step.

-- A B-tree entry holds 2,704 bytes, which a link's three names can pass, so two of them are hashed.
ALTER TABLE links DROP CONSTRAINT links_pkey, REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX links_key ON links (scope, source, hashtextextended(target, 0), hashtextextended(kind, 0));

CREATE INDEX passages_by_thread ON passages (scope, shelf, thread, time, id) WHERE thread <> 0;

-- `graph` is the width of the HNSW index that holds the row, or 0 for a row that is scanned exactly.
CREATE TABLE passage_vectors (
    scope TEXT COLLATE "C" NOT NULL,
    shelf SMALLINT NOT NULL,
    graph SMALLINT NOT NULL,
    id BIGINT NOT NULL,
    embedding halfvec NOT NULL,
    PRIMARY KEY (scope, shelf, id)
);
ALTER TABLE passage_vectors ALTER embedding SET STORAGE MAIN, ALTER embedding SET STATISTICS 0;
CREATE INDEX passage_vectors_scanned ON passage_vectors (scope, shelf, id) WHERE graph = 0;

-- An HNSW index has one width. Vectors are padded with zeros, which changes no cosine, so that a new
-- embedder needs no new index and no lock on the table.
CREATE INDEX passage_graph_384 ON passage_vectors
    USING hnsw ((subvector(embedding, 1, 384)::halfvec(384)) halfvec_cosine_ops) WHERE graph = 384;
CREATE INDEX passage_graph_768 ON passage_vectors
    USING hnsw ((subvector(embedding, 1, 768)::halfvec(768)) halfvec_cosine_ops) WHERE graph = 768;
CREATE INDEX passage_graph_1536 ON passage_vectors
    USING hnsw ((subvector(embedding, 1, 1536)::halfvec(1536)) halfvec_cosine_ops) WHERE graph = 1536;
CREATE INDEX passage_graph_3072 ON passage_vectors
    USING hnsw ((subvector(embedding, 1, 3072)::halfvec(3072)) halfvec_cosine_ops) WHERE graph = 3072;

-- `length` is the passage's number of terms.
CREATE TABLE passage_terms (
    scope TEXT COLLATE "C" NOT NULL,
    shelf SMALLINT NOT NULL,
    term INTEGER NOT NULL,
    id BIGINT NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (scope, shelf, term, id) INCLUDE (length)
);

CREATE TABLE term_totals (
    scope TEXT COLLATE "C" NOT NULL,
    shelf SMALLINT NOT NULL,
    term INTEGER NOT NULL,
    holders BIGINT NOT NULL,
    PRIMARY KEY (scope, shelf, term)
) WITH (fillfactor = 70);

CREATE TABLE shelf_totals (
    scope TEXT COLLATE "C" NOT NULL,
    shelf SMALLINT NOT NULL,
    passages BIGINT NOT NULL,
    terms BIGINT NOT NULL,
    PRIMARY KEY (scope, shelf)
) WITH (fillfactor = 50);

CREATE FUNCTION graph_width(dimensions INTEGER) RETURNS INTEGER LANGUAGE sql IMMUTABLE
RETURN CASE WHEN dimensions <= 384 THEN 384 WHEN dimensions <= 768 THEN 768
            WHEN dimensions <= 1536 THEN 1536 ELSE 3072 END;

-- From signed bytes.
CREATE FUNCTION unpack_vector(packed BYTEA) RETURNS halfvec LANGUAGE sql IMMUTABLE
RETURN (
    ARRAY(SELECT (get_byte(packed, place) # 128) - 128 FROM generate_series(0, length(packed) - 1) AS place)
    || array_fill(0, ARRAY[greatest(graph_width(length(packed)) - length(packed), 0)])
)::halfvec;

-- From little-endian 32-bit integers, each once.
CREATE FUNCTION unpack_terms(packed BYTEA) RETURNS INTEGER[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(
    SELECT DISTINCT get_byte(packed, place) | (get_byte(packed, place + 1) << 8)
        | (get_byte(packed, place + 2) << 16) | (get_byte(packed, place + 3) << 24)
    FROM generate_series(0, length(packed) - 4, 4) AS place
);

-- A shelf's first 4,000 passages stay out of the graph. So a small scope is searched exactly,
-- whatever lies beside it, and does not pay for the graph when it is written.
CREATE FUNCTION index_passages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO passage_vectors (scope, shelf, id, embedding, graph)
    SELECT scope, shelf, id, unpack_vector(vector), CASE
        WHEN row_number() OVER (PARTITION BY scope, shelf ORDER BY id) + coalesce(
            (SELECT passages FROM shelf_totals WHERE scope = added.scope AND shelf = added.shelf), 0
        ) <= 4000 THEN 0 ELSE graph_width(length(vector)) END
    FROM added;

    WITH posted AS (
        INSERT INTO passage_terms (scope, shelf, term, id, length)
        SELECT scope, shelf, unnest(unpack_terms(terms)), id, length(terms) / 4 FROM added
        RETURNING scope, shelf, term
    )
    INSERT INTO term_totals SELECT scope, shelf, term, count(*) FROM posted GROUP BY 1, 2, 3
    ON CONFLICT (scope, shelf, term) DO UPDATE SET holders = term_totals.holders + excluded.holders;

    INSERT INTO shelf_totals SELECT scope, shelf, count(*), sum(length(terms) / 4) FROM added GROUP BY 1, 2
    ON CONFLICT (scope, shelf) DO UPDATE
    SET passages = shelf_totals.passages + excluded.passages, terms = shelf_totals.terms + excluded.terms;
    RETURN NULL;
END $$;

CREATE FUNCTION unindex_passages() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    gone RECORD;
    own INTEGER[];
BEGIN
    -- A shelf with no totals is being emptied as a whole.
    FOR gone IN SELECT scope, shelf, id, terms FROM removed
        WHERE (SELECT true FROM shelf_totals WHERE scope = removed.scope AND shelf = removed.shelf)
    LOOP
        own := unpack_terms(gone.terms);
        DELETE FROM passage_vectors WHERE scope = gone.scope AND shelf = gone.shelf AND id = gone.id;
        DELETE FROM passage_terms WHERE scope = gone.scope AND shelf = gone.shelf AND term = ANY(own) AND id = gone.id;
        DELETE FROM term_totals WHERE scope = gone.scope AND shelf = gone.shelf AND term = ANY(own) AND holders = 1;
        UPDATE term_totals SET holders = holders - 1 WHERE scope = gone.scope AND shelf = gone.shelf AND term = ANY(own);
        UPDATE shelf_totals SET passages = passages - 1, terms = terms - length(gone.terms) / 4
        WHERE scope = gone.scope AND shelf = gone.shelf;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER index_passages AFTER INSERT ON passages REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION index_passages();
CREATE TRIGGER unindex_passages AFTER DELETE ON passages REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION unindex_passages();
