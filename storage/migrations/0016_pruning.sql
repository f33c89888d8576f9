-- Blobs that `prune` has erased. Unlike purged ones they may be stored again, which takes their row
-- away: if one goes missing after that, it is damage. A row that is not local came with an import.
CREATE TABLE toedac.pruned (
    hash text COLLATE "C" PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    local boolean NOT NULL
);

CREATE TRIGGER erase AFTER INSERT OR UPDATE ON toedac.pruned
    FOR EACH ROW WHEN (NEW.local) EXECUTE FUNCTION toedac.erase_blob();

CREATE FUNCTION toedac.unprune() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM toedac.pruned WHERE hash = NEW.hash;
    RETURN NULL;
END $$;

CREATE TRIGGER unprune AFTER INSERT ON toedac.blobs
    FOR EACH ROW EXECUTE FUNCTION toedac.unprune();

-- One row: how many batches were ever erased, and their bytes since the table was last rewritten.
CREATE TABLE toedac.pruning (batches bigint NOT NULL, loose_bytes bigint NOT NULL);
INSERT INTO toedac.pruning VALUES (0, 0);

-- What is in use though no event says so yet: a task's new checkpoint, or all that a task has.
CREATE TABLE toedac.claims (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task text COLLATE "C" NOT NULL,
    checkpoint text COLLATE "C",
    at timestamptz NOT NULL DEFAULT now()
);

-- The lock keeps a prune from erasing a blob between a writer's finding it and that writer's commit.
CREATE OR REPLACE FUNCTION toedac.keep_blobs(hashes text[], contents bytea[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('toedac.prune'));
    INSERT INTO toedac.blobs
    SELECT * FROM unnest(hashes, contents) AS new (hash, content)
    WHERE NOT EXISTS (SELECT FROM toedac.tombstones t WHERE t.hash = new.hash AND t.local)
    ORDER BY 1
    ON CONFLICT DO NOTHING;
END $$;

-- It need not wait for the disk, since the commit of the event that it stands in for does.
CREATE FUNCTION toedac.claim(task text, root text, content bytea) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    PERFORM toedac.keep_blobs(ARRAY[root], ARRAY[content]);
    INSERT INTO toedac.claims (task, checkpoint) VALUES (task, root);
    RETURN (SELECT batches FROM toedac.pruning);
END $$;
