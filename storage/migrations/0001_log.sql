-- The column names of events, snapshots and tracking are the eventsourcing library's.

CREATE TABLE toedac.events (
    originator_id text COLLATE "C" NOT NULL,
    originator_version bigint NOT NULL CHECK (originator_version > 0),
    topic text NOT NULL,
    state bytea NOT NULL,
    -- The next event repeats this as `previous`; the column lets `verify` check the last one too.
    hash bytea,
    notification_id bigserial NOT NULL UNIQUE,
    PRIMARY KEY (originator_id, originator_version)
);
CREATE INDEX events_streams ON toedac.events (originator_id) WHERE originator_version = 1;

-- Tasks whose events another installation wrote. Each has a second stream, which says so.
CREATE VIEW toedac.imported AS
SELECT originator_id AS task FROM toedac.events task
WHERE originator_version = 1 AND EXISTS (
    SELECT FROM toedac.events
    WHERE originator_id = 'import:' || task.originator_id AND originator_version = 1
);

CREATE TABLE toedac.blobs (
    hash text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL
);

-- Blobs that were erased on purpose. One that is not local only explains a gap in an import.
CREATE TABLE toedac.tombstones (
    hash text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    local boolean NOT NULL
);
CREATE INDEX ON toedac.tombstones (hash);

CREATE FUNCTION toedac.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'toedac.% is append-only: % is not allowed', TG_TABLE_NAME, TG_OP;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON toedac.events
    FOR EACH STATEMENT EXECUTE FUNCTION toedac.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON toedac.tombstones
    FOR EACH STATEMENT EXECUTE FUNCTION toedac.refuse_change();
-- Only the trigger below gets past this one, so no blob goes without a tombstone.
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON toedac.blobs
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION toedac.refuse_change();

CREATE FUNCTION toedac.erase_blob() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM toedac.blobs WHERE hash = NEW.hash;
    RETURN NULL;
END $$;

CREATE TRIGGER erase AFTER INSERT ON toedac.tombstones
    FOR EACH ROW WHEN (NEW.local) EXECUTE FUNCTION toedac.erase_blob();

-- What was purged here stays erased when the same bytes come again.
CREATE FUNCTION toedac.keep_blobs(hashes text[], contents bytea[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO toedac.blobs
    SELECT * FROM unnest(hashes, contents) AS new (hash, content)
    WHERE NOT EXISTS (SELECT FROM toedac.tombstones t WHERE t.hash = new.hash AND t.local)
    ORDER BY 1
    ON CONFLICT DO NOTHING;
END $$;

-- An append is one statement, so a frozen client can never hold the lock.
CREATE FUNCTION toedac.append(
    streams text[], versions bigint[], topics text[], states bytea[], hashes text[], contents bytea[]
) RETURNS void LANGUAGE plpgsql SET lock_timeout = '30s' AS $$
BEGIN
    IF cardinality(hashes) > 0 THEN
        PERFORM toedac.keep_blobs(hashes, contents);
    END IF;

    -- Positions must become visible in order, or a follower would miss events. An advisory lock
    -- ensures that without making autovacuum give way, as a table lock would.
    PERFORM pg_advisory_xact_lock(hashtext('toedac.append'));
    INSERT INTO toedac.events (originator_id, originator_version, topic, state, hash)
    SELECT stream, version, topic, state, sha256(state)
    FROM unnest(streams, versions, topics, states) AS new (stream, version, topic, state);
    NOTIFY toedac_events;
END $$;

-- Everything below can be emptied without losing history.

CREATE TYPE toedac.stored_event_text AS (
    originator_id text, originator_version bigint, topic text, state bytea
);

CREATE TABLE toedac.snapshots (
    originator_id text COLLATE "C" NOT NULL,
    originator_version bigint NOT NULL,
    topic text NOT NULL,
    state bytea NOT NULL,
    PRIMARY KEY (originator_id, originator_version)
);

CREATE TABLE toedac.tracking (
    application_name text PRIMARY KEY,
    notification_id bigint NOT NULL
);

CREATE TABLE toedac.leases (
    runner text PRIMARY KEY,
    expires timestamptz NOT NULL
);
