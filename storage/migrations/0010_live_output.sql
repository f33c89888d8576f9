-- The latest lines of each agent that is at work. Its whole output becomes evidence when its turn
-- ends, so this is in neither the write-ahead log nor a backup.
CREATE UNLOGGED TABLE toedac.live_output (
    turn text PRIMARY KEY,
    task text COLLATE "C" NOT NULL,
    action text NOT NULL,
    runner text NOT NULL,
    total bigint NOT NULL,
    lines text[] NOT NULL
);
