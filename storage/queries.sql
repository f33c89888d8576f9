-- name: append
SELECT toedac.append(%b::text[], %b::bigint[], %b::text[], %b::bytea[], %b::text[], %b::bytea[]);

-- name: streams_by_prefix
SELECT originator_id AS id FROM toedac.events
WHERE originator_version = 1 AND topic = %(topic)s
  AND originator_id >= %(prefix)s AND originator_id < %(prefix)s || '~'
ORDER BY 1 LIMIT 6;

-- name: version_when
SELECT max(originator_version) AS version FROM toedac.events
WHERE originator_id = %s AND notification_id <= (
    SELECT notification_id FROM toedac.events WHERE originator_id = %s AND originator_version = %s
);

-- name: tasks_before
SELECT count(*) AS tasks FROM toedac.events
WHERE originator_version = 1 AND topic = 'task.created' AND notification_id < (
    SELECT notification_id FROM toedac.events WHERE originator_id = %s AND originator_version = 1
);

-- name: stored_stream
SELECT originator_version AS version, topic, state, hash FROM toedac.events
WHERE originator_id = %s AND originator_version > %s ORDER BY 1 LIMIT 5000;

-- name: long_tasks
SELECT originator_id AS id FROM toedac.events first
WHERE originator_version = 1 AND topic = 'task.created' AND EXISTS (
    SELECT FROM toedac.events WHERE originator_id = first.originator_id AND originator_version = %s
);

-- name: drop_snapshots
DELETE FROM toedac.snapshots;

-- name: blob
SELECT content FROM toedac.blobs WHERE hash = %s;

-- name: blobs
SELECT hash, content FROM toedac.blobs WHERE hash = ANY(%s);

-- name: keep_blobs
SELECT toedac.keep_blobs(%b::text[], %b::bytea[]);

-- name: tombstones
SELECT DISTINCT ON (hash) hash, at, actor, reason FROM toedac.tombstones t
WHERE hash = ANY(%s) AND (local OR NOT %s)
  AND NOT EXISTS (SELECT FROM toedac.blobs WHERE hash = t.hash)
ORDER BY hash, local DESC, at;

-- name: blob_sizes
SELECT hash, octet_length(content) AS size FROM toedac.blobs WHERE hash = ANY(%s);

-- name: sound_blobs
SELECT hash FROM toedac.blobs WHERE hash = ANY(%s) AND encode(sha256(content), 'hex') = hash;

-- name: renew_lease
INSERT INTO toedac.leases VALUES (%s, clock_timestamp() + make_interval(secs => %s))
ON CONFLICT (runner) DO UPDATE SET expires = excluded.expires;

-- name: lease_left
SELECT extract(epoch FROM expires - clock_timestamp())::float AS seconds
FROM toedac.leases WHERE runner = %s;

-- name: drop_lease
DELETE FROM toedac.leases WHERE runner = %s OR expires < now() - interval '1 day';

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('toedac.' || %s));

-- name: rewind
DELETE FROM toedac.tracking WHERE starts_with(application_name, %s);
