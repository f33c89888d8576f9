-- Set for a command of `exec`, whose goal is the command line.
ALTER TABLE toedac.tasks ADD attached text;
CREATE INDEX ON toedac.tasks (md5(workspace || ' ' || goal), position) WHERE attached IS NOT NULL;
CREATE INDEX ON toedac.tasks (created) WHERE attached IS NOT NULL;
