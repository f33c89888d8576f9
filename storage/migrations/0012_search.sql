-- `folded` is the text that searches look in. The next read fills the tables again.
DELETE FROM toedac.tasks; DELETE FROM toedac.timeline; DELETE FROM toedac.requests;
DELETE FROM toedac.queued; DELETE FROM toedac.outlines;
DELETE FROM toedac.tracking WHERE application_name = 'views';

ALTER TABLE toedac.tasks ADD folded text COLLATE "C" NOT NULL;
ALTER TABLE toedac.timeline ADD folded text COLLATE "C" NOT NULL;
CREATE INDEX ON toedac.timeline (task, type) WHERE failed;
