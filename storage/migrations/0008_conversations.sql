-- The session of an outside agent that has the task, and whether the task was opened for it alone.
ALTER TABLE toedac.tasks ADD conversation text, ADD private boolean NOT NULL DEFAULT false;
CREATE INDEX ON toedac.tasks (conversation) WHERE conversation IS NOT NULL;
