-- Procrastinate's own tables are added by the first worker.

-- A projection: `position` is that of the latest event that may call for a worker.
CREATE TABLE toedac.queued (
    task text COLLATE "C" PRIMARY KEY,
    queue text NOT NULL,
    position bigint NOT NULL
);

-- What a sweep found at that position. Without a row, the task is simply looked at again.
CREATE TABLE toedac.swept (
    task text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    again timestamptz NOT NULL,
    runner jsonb
);

CREATE TABLE toedac.workers (
    name text PRIMARY KEY,
    queues text[] NOT NULL,
    expires timestamptz NOT NULL
);
