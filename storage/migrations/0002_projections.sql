CREATE TABLE toedac.tasks (
    id text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    thread text COLLATE "C" NOT NULL,
    parent text COLLATE "C",
    project text NOT NULL,
    workspace text NOT NULL,
    goal text NOT NULL,
    status text NOT NULL,
    reason text,
    phase text NOT NULL,
    version bigint NOT NULL,
    created timestamptz NOT NULL,
    updated timestamptz NOT NULL
);
CREATE INDEX ON toedac.tasks (position);
CREATE INDEX ON toedac.tasks (parent) WHERE parent IS NOT NULL;

CREATE TABLE toedac.timeline (
    task text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    position bigint NOT NULL,
    at timestamptz NOT NULL,
    type text NOT NULL,
    phase text,
    session integer,
    subject text NOT NULL,
    summary text NOT NULL,
    step text,
    child text COLLATE "C",
    failed boolean NOT NULL,
    PRIMARY KEY (task, version)
);
CREATE INDEX ON toedac.timeline (task, position);
CREATE INDEX ON toedac.timeline (child) WHERE child IS NOT NULL;

CREATE TABLE toedac.requests (
    id text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    task text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    reason text NOT NULL,
    step text,
    question text NOT NULL,
    offer text,
    spent_limit text,
    evidence text[] NOT NULL,
    opened timestamptz NOT NULL,
    closed timestamptz
);
CREATE INDEX ON toedac.requests (position) WHERE closed IS NULL;
