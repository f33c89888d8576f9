-- Fingerprints, credit and search terms are derived anew, so the projection starts again.
DELETE FROM toedac.experience_handlings; DELETE FROM toedac.experience_failures;
DELETE FROM toedac.experience_tasks; DELETE FROM toedac.experience_records;
DELETE FROM toedac.experience_retractions; DELETE FROM toedac.experience_texts;
DELETE FROM toedac.experience_documents; DELETE FROM toedac.experience_terms;
DELETE FROM toedac.tracking
WHERE application_name = 'experience' OR starts_with(application_name, 'vectors:');

ALTER TABLE toedac.experience_tasks ADD workspace text NOT NULL;

-- `fingerprint` and `cause` are by today's rules; `recorded_fingerprint` and `headline` are the event's.
ALTER TABLE toedac.experience_failures
    ADD recorded_fingerprint text COLLATE "C" NOT NULL, ADD cause text NOT NULL;

-- For each command that was weighed, the template or the remedy that gave it.
ALTER TABLE toedac.experience_handlings ADD rules jsonb NOT NULL;

ALTER TABLE toedac.experience_records
    ADD recorded_fingerprint text COLLATE "C" NOT NULL,
    ADD cause text NOT NULL,
    ADD workspace text,
    -- The error went away, and did not come back before the step passed.
    ADD cleared boolean NOT NULL,
    ADD remedy text COLLATE "C",
    ADD template text COLLATE "C",
    -- A template gave the fix, and no person had a say.
    ADD rendered boolean NOT NULL DEFAULT false,
    -- A later fix of the sequence was about the same thing, so this one was not enough for it.
    ADD redone boolean NOT NULL DEFAULT false,
    -- Only an agent's work has a summary. It is no handling, and its `command` is the proving check.
    ADD summary text,
    ADD patch text;
CREATE INDEX ON toedac.experience_records (remedy, position) WHERE remedy IS NOT NULL;
CREATE INDEX ON toedac.experience_records (template, position) WHERE template IS NOT NULL;
CREATE INDEX ON toedac.experience_records USING hash (fix) WHERE trusted AND helped;

CREATE TABLE toedac.experience_templates (
    id text COLLATE "C" PRIMARY KEY,
    -- Of its latest record.
    position bigint NOT NULL,
    retracted boolean NOT NULL DEFAULT false,
    rule text COLLATE "C" NOT NULL,
    shape text NOT NULL,
    error text NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    doubtful boolean NOT NULL
);
CREATE INDEX ON toedac.experience_templates (rule, position);

CREATE OR REPLACE VIEW toedac.experience AS
SELECT * FROM toedac.experience_records e WHERE NOT EXISTS (
    SELECT FROM toedac.experience_retractions r
    WHERE r.fingerprint = e.fingerprint AND (r.fix = e.fix OR r.id = e.id)
);

CREATE OR REPLACE VIEW toedac.experience_listing AS
SELECT id, position, source, trusted, target, error, coalesce(fix, '') AS fix,
       fix_kind IS NOT DISTINCT FROM 'instead' AS instead, strategy, recovered, failure_class,
       command, project, at, origin, EXISTS (
           SELECT FROM toedac.experience_retractions r
           WHERE r.fingerprint = e.fingerprint AND (r.fix = e.fix OR r.id = e.id)
       ) AS retracted, cleared, cause, remedy, summary,
       (SELECT text FROM toedac.experience_templates t WHERE t.id = e.template AND NOT retracted) AS template
FROM toedac.experience_records e;

CREATE OR REPLACE VIEW toedac.v_handlings AS
SELECT id, task, version, at, project, target AS goal, step, phase, failure_class,
       recorded_fingerprint AS fingerprint, headline, error, command, failure AS failure_version,
       episode, place, policy, probability, strategy, fix, fix_kind, outcome, recovered, target_met,
       seconds, cleared, cause, remedy, template
FROM toedac.experience WHERE source = 'verified' AND summary IS NULL;
