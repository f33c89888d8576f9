-- A projection: what `status` must know of a task, beyond its row in `tasks`.
CREATE TABLE toedac.outlines (
    task text COLLATE "C" PRIMARY KEY,
    root text COLLATE "C" NOT NULL,
    ended timestamptz,
    facts jsonb NOT NULL
);
CREATE INDEX ON toedac.outlines (ended);
CREATE INDEX ON toedac.outlines (root) WHERE facts ?| '{runner,failed_undos}';
CREATE INDEX ON toedac.tasks (thread);
ALTER TABLE toedac.requests ADD said text;

-- The next read fills them all again.
DELETE FROM toedac.tasks;
DELETE FROM toedac.timeline;
DELETE FROM toedac.requests;
DELETE FROM toedac.queued;
DELETE FROM toedac.tracking WHERE application_name = 'views';
