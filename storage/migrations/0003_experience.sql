-- Goals and errors' salient lines, each stored once under its SHA-256.
CREATE TABLE toedac.experience_texts (
    key text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    kind text NOT NULL CHECK (kind IN ('target', 'error')),
    text text NOT NULL,
    words text[] NOT NULL
);
CREATE INDEX ON toedac.experience_texts (position);
CREATE INDEX ON toedac.experience_texts USING gin (words);

-- A cache, which `rebuild` keeps. Vectors of different models are never compared.
CREATE TABLE toedac.experience_vectors (
    model text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (model, key)
);

CREATE TABLE toedac.experience_tasks (
    task text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    thread text NOT NULL,
    parent text,
    project text NOT NULL,
    owner text NOT NULL,
    target text NOT NULL,
    target_key text COLLATE "C" NOT NULL,
    status text,
    seconds double precision NOT NULL DEFAULT 0
);
CREATE INDEX ON toedac.experience_tasks (target_key);

CREATE TABLE toedac.experience_failures (
    task text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    step text NOT NULL,
    phase text NOT NULL,
    failure_class text NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    headline text NOT NULL,
    error text NOT NULL,
    -- NULL for a failure with no message, which only its fingerprint can find.
    error_key text COLLATE "C",
    command text NOT NULL,
    -- Names and codes in the error that a fix may depend on.
    particulars text[] NOT NULL,
    PRIMARY KEY (task, version)
);
CREATE INDEX ON toedac.experience_failures (fingerprint);
CREATE INDEX ON toedac.experience_failures (error_key);

CREATE TABLE toedac.experience_handlings (
    id text COLLATE "C" NOT NULL UNIQUE,
    task text COLLATE "C" NOT NULL,
    number integer NOT NULL,
    position bigint NOT NULL,
    version bigint NOT NULL,
    at timestamptz NOT NULL,
    session integer,
    actor text NOT NULL,
    source text NOT NULL CHECK (source IN ('verified', 'reported')),
    failure bigint NOT NULL,
    episode bigint NOT NULL,
    place integer NOT NULL,
    policy text NOT NULL,
    probability double precision NOT NULL,
    strategy text NOT NULL,
    fix_kind text,
    fix text,
    outcome text,
    seconds double precision,
    PRIMARY KEY (task, number)
);
CREATE INDEX ON toedac.experience_handlings (task, failure);

-- What imports and outside agents say. The engine has checked none of it.
CREATE TABLE toedac.experience_reports (
    id text COLLATE "C" PRIMARY KEY,
    batch text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    position bigint NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    origin text NOT NULL,
    project text NOT NULL,
    target text NOT NULL,
    target_key text COLLATE "C",
    command text NOT NULL,
    error text NOT NULL,
    error_key text COLLATE "C",
    headline text NOT NULL,
    failure_class text NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    particulars text[] NOT NULL,
    strategy text NOT NULL,
    fix_kind text,
    fix text,
    recovered boolean NOT NULL,
    trusted boolean NOT NULL DEFAULT false
);
CREATE INDEX ON toedac.experience_reports (fingerprint);
CREATE INDEX ON toedac.experience_reports (error_key);
CREATE INDEX ON toedac.experience_reports (target_key);

-- Each hides its record, and every other record of that fix for that fingerprint.
CREATE TABLE toedac.experience_retractions (
    id text COLLATE "C" PRIMARY KEY,
    fingerprint text COLLATE "C" NOT NULL,
    fix text
);
CREATE INDEX ON toedac.experience_retractions (fingerprint);

-- Finished handlings with their failure and task, and reports, whose batch stands for the task.
-- An abandoned handling says nothing about its fix.
CREATE VIEW toedac.experience_records AS
SELECT h.*, f.step, f.phase, f.failure_class, f.fingerprint, f.headline, f.error, f.error_key,
       f.command, f.particulars, t.thread, t.parent, t.project, t.target, t.target_key, t.status,
       h.outcome = 'recovered' AS recovered,
       -- A different failure may be a step forward or fresh damage; only the episode's end tells.
       h.outcome = 'recovered' OR h.outcome = 'changed' AND EXISTS (
           SELECT FROM toedac.experience_handlings later
           WHERE (later.task, later.episode, later.outcome) = (h.task, h.episode, 'recovered')
             AND later.strategy = 'agent-auto-retry'
       ) AS helped,
       h.outcome = 'recovered' AND t.status IS NOT DISTINCT FROM 'completed' AS target_met,
       true AS trusted, h.task AS origin
FROM toedac.experience_handlings h
JOIN toedac.experience_failures f ON (f.task, f.version) = (h.task, h.failure)
JOIN toedac.experience_tasks t ON t.task = h.task
WHERE h.outcome <> 'abandoned'
UNION ALL
SELECT id, batch, version::integer, position, version, at, NULL::integer, actor, 'reported',
       version, version, 1, '', 1::double precision, strategy, fix_kind, fix,
       CASE WHEN recovered THEN 'recovered' ELSE 'unchanged' END, NULL::double precision,
       '', 'act-fail', failure_class, fingerprint, headline, error, error_key,
       command, particulars, NULL, NULL, project, target, target_key, NULL,
       recovered, recovered, false, trusted, origin
FROM toedac.experience_reports;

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
