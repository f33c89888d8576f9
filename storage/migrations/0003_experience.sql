-- What the model reads: goals, and errors' salient lines. The key is a hash of kind and text.
CREATE TABLE toedac.experience_texts (
    key bigint PRIMARY KEY,
    position bigint NOT NULL,
    kind text NOT NULL CHECK (kind IN ('target', 'error')),
    text text NOT NULL
);
CREATE INDEX ON toedac.experience_texts (position);

-- A cache, which `rebuild` keeps. Vectors of different models are never compared, and each model
-- gets HNSW indexes of its own once its dimension is known.
CREATE TABLE toedac.experience_vectors (
    model text COLLATE "C" NOT NULL,
    key bigint NOT NULL,
    kind text NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (model, key)
);

CREATE FUNCTION toedac.index_vectors(wanted text) RETURNS void LANGUAGE plpgsql
SET maintenance_work_mem = '512MB' SET max_parallel_maintenance_workers = 0 AS $$
DECLARE
    kind text;
    dimensions integer := (
        SELECT vector_dims(embedding) FROM toedac.experience_vectors WHERE model = wanted LIMIT 1
    );
BEGIN
    FOREACH kind IN ARRAY ARRAY['target', 'error'] LOOP
        -- Above 2,000 dimensions there can be no index, and a search reads every vector.
        IF dimensions <= 2000 AND to_regclass(format('toedac.hnsw_%s_%s', kind, wanted)) IS NULL THEN
            EXECUTE format(
                'CREATE INDEX %I ON toedac.experience_vectors USING hnsw '
                '((embedding::vector(%s)) vector_ip_ops) WHERE model = %L AND kind = %L',
                format('hnsw_%s_%s', kind, wanted), dimensions, wanted, kind
            );
        END IF;
    END LOOP;
END $$;

-- What a search compares: a goal alone, whose id is its key, or a case, which is a goal with an error.
CREATE TABLE toedac.experience_documents (
    id bigint PRIMARY KEY,
    number bigserial NOT NULL,
    target_key bigint,
    error_key bigint,
    latin boolean NOT NULL,
    -- Sets of hashed terms: those of the salient lines, and those of the whole text.
    lines sparsevec NOT NULL,
    words sparsevec NOT NULL
);
ALTER TABLE toedac.experience_documents ALTER lines SET STORAGE MAIN, ALTER words SET STORAGE MAIN;
CREATE INDEX ON toedac.experience_documents (error_key, number) WHERE error_key IS NOT NULL;

CREATE FUNCTION toedac.case_id(target text, error text) RETURNS bigint
LANGUAGE sql IMMUTABLE RETURN hashtextextended(target || chr(31) || error, 0);

-- An inverted index that keeps only a term's latest documents, so that a search costs the same in
-- a base of any size. For a rare term, which is the kind that matters, those are all of them.
CREATE TABLE toedac.experience_terms (
    term integer PRIMARY KEY,
    documents integer NOT NULL,
    latest bigint[] NOT NULL
) WITH (fillfactor = 80);

CREATE TABLE toedac.experience_tasks (
    task text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    thread text NOT NULL,
    parent text,
    project text NOT NULL,
    owner text NOT NULL,
    target text NOT NULL,
    target_key bigint NOT NULL,
    status text,
    seconds double precision NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    usd double precision NOT NULL DEFAULT 0
);
CREATE INDEX ON toedac.experience_tasks (target_key, position);
CREATE INDEX ON toedac.experience_tasks (position);

CREATE TABLE toedac.experience_failures (
    task text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    step text NOT NULL,
    phase text NOT NULL,
    failure_class text NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    headline text NOT NULL,
    error text NOT NULL,
    command text NOT NULL,
    -- Names and codes in the error that a fix may depend on.
    particulars text[] NOT NULL,
    PRIMARY KEY (task, version)
);

-- Handlings that are under way.
CREATE TABLE toedac.experience_handlings (
    id text COLLATE "C" PRIMARY KEY,
    task text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    version bigint NOT NULL,
    at timestamptz NOT NULL,
    session integer,
    actor text NOT NULL,
    source text NOT NULL,
    failure bigint NOT NULL,
    episode bigint NOT NULL,
    place integer NOT NULL,
    policy text NOT NULL,
    probability double precision NOT NULL
);

-- Finished handlings with their failure and task, and reports, whose batch stands for the task.
CREATE TABLE toedac.experience_records (
    id text COLLATE "C" PRIMARY KEY,
    task text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    version bigint NOT NULL,
    at timestamptz NOT NULL,
    session integer,
    actor text NOT NULL,
    source text NOT NULL CHECK (source IN ('verified', 'reported')),
    trusted boolean NOT NULL,
    origin text NOT NULL,
    thread text,
    parent text,
    project text NOT NULL,
    status text,
    failure bigint NOT NULL,
    episode bigint NOT NULL,
    place integer NOT NULL DEFAULT 1,
    policy text NOT NULL DEFAULT '',
    probability double precision NOT NULL DEFAULT 1,
    step text NOT NULL DEFAULT '',
    phase text NOT NULL DEFAULT 'act-fail',
    failure_class text NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    target_key bigint,
    case_id bigint GENERATED ALWAYS AS (toedac.case_id(target, error)) STORED,
    strategy text NOT NULL,
    fix_kind text,
    outcome text NOT NULL,
    recovered boolean GENERATED ALWAYS AS (outcome = 'recovered') STORED,
    helped boolean NOT NULL,
    target_met boolean GENERATED ALWAYS AS (
        outcome = 'recovered' AND status IS NOT DISTINCT FROM 'completed'
    ) STORED,
    seconds double precision,
    tokens bigint,
    usd double precision,
    fix text,
    headline text NOT NULL,
    particulars text[] NOT NULL,
    command text NOT NULL,
    target text NOT NULL,
    error text NOT NULL
);
CREATE INDEX ON toedac.experience_records (task, episode) WHERE thread IS NOT NULL;
-- Trusted records are read apart from hints, so that no import can crowd them out.
CREATE INDEX ON toedac.experience_records (trusted, position);
CREATE INDEX ON toedac.experience_records (case_id, trusted, position);
CREATE INDEX ON toedac.experience_records (fingerprint, trusted, position);
CREATE INDEX ON toedac.experience_records (target_key, trusted, position);
CREATE INDEX ON toedac.experience_records (failure_class, trusted, position);

-- Each hides its record, and every other record of that fix for that fingerprint.
CREATE TABLE toedac.experience_retractions (
    id text COLLATE "C" PRIMARY KEY,
    fingerprint text COLLATE "C" NOT NULL,
    fix text
);
CREATE INDEX ON toedac.experience_retractions (fingerprint);

-- The records in use. Whatever recalls, offers or counts reads this view.
CREATE VIEW toedac.experience AS
SELECT * FROM toedac.experience_records e WHERE NOT EXISTS (
    SELECT FROM toedac.experience_retractions r
    WHERE r.fingerprint = e.fingerprint AND (r.fix = e.fix OR r.id = e.id)
);

CREATE VIEW toedac.experience_listing AS
SELECT id, position, source, trusted, target, error, coalesce(fix, '') AS fix,
       fix_kind IS NOT DISTINCT FROM 'instead' AS instead, strategy, recovered, failure_class,
       command, project, at, origin, EXISTS (
           SELECT FROM toedac.experience_retractions r
           WHERE r.fingerprint = e.fingerprint AND (r.fix = e.fix OR r.id = e.id)
       ) AS retracted
FROM toedac.experience_records e;
