ALTER TABLE toedac.tasks ADD label text;

-- What each failure has cost is derived anew, so the projection starts again.
DELETE FROM toedac.experience_handlings; DELETE FROM toedac.experience_failures;
DELETE FROM toedac.experience_tasks; DELETE FROM toedac.experience_records;
DELETE FROM toedac.experience_retractions; DELETE FROM toedac.experience_texts;
DELETE FROM toedac.experience_documents; DELETE FROM toedac.experience_terms;
DELETE FROM toedac.experience_templates;
DELETE FROM toedac.tracking
WHERE application_name = 'experience' OR starts_with(application_name, 'vectors:');

ALTER TABLE toedac.experience_tasks ADD label text, ADD at timestamptz NOT NULL;

ALTER TABLE toedac.experience_failures
    ADD at timestamptz NOT NULL,
    ADD episode bigint NOT NULL,
    -- The running time of the try that failed, and of this failure's handlings.
    ADD seconds double precision NOT NULL,
    -- It is a child's failure, which that child has recorded too.
    ADD of_child boolean NOT NULL,
    ADD questions integer NOT NULL DEFAULT 0;

CREATE OR REPLACE VIEW toedac.v_tasks AS
SELECT id, thread, parent, project, workspace, goal, status, reason, phase, version, created,
       updated, label
FROM toedac.tasks;

-- What nobody chose has no policy. It is known of only because it worked, so it is in no rate.
CREATE OR REPLACE VIEW toedac.v_handlings AS
SELECT id, task, version, at, project, target AS goal, step, phase, failure_class,
       recorded_fingerprint AS fingerprint, headline, error, command, failure AS failure_version,
       episode, place, policy, probability, strategy, fix, fix_kind, outcome, recovered, target_met,
       seconds, cleared, cause, remedy, template,
       (SELECT label FROM toedac.experience_tasks t WHERE t.task = e.task) AS label
FROM toedac.experience e WHERE source = 'verified' AND policy <> '';
