-- The latest result of each fix on each past failure. A plain retry has an empty kind and fix.
CREATE TABLE toedac.experience_trials (
    task text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    fix_kind text NOT NULL,
    fix text NOT NULL,
    rule text COLLATE "C",
    given boolean NOT NULL,
    recovered boolean NOT NULL,
    seconds double precision NOT NULL,
    position bigint NOT NULL
);
CREATE UNIQUE INDEX ON toedac.experience_trials (task, version, fix_kind, md5(fix));
