-- name: append
SELECT FROM toedac.append(%b::text[], %b::bigint[], %b::text[], %b::bytea[], %b::text[], %b::bytea[]);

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

-- name: naming_processes
SELECT originator_id AS task, originator_version AS version FROM toedac.events
WHERE originator_id = ANY(%s) AND state LIKE ANY(%b::bytea[]);

-- name: service_processes
SELECT up.originator_id AS task, started.data -> 'process' AS process
FROM toedac.events up, LATERAL (
    SELECT data FROM toedac.events, LATERAL (
        SELECT convert_from(state, 'UTF8')::jsonb -> 'data'
    ) parsed (data)
    WHERE originator_id = up.originator_id AND originator_version < up.originator_version
      AND topic = 'act.started' AND data ? 'process'
      AND data -> 'key' = convert_from(up.state, 'UTF8')::jsonb -> 'data' -> 'key'
    ORDER BY originator_version DESC LIMIT 1
) started
WHERE up.topic = 'act.finished' AND position('"own":true'::bytea IN up.state) > 0;

-- name: stored_stream
SELECT originator_version AS version, topic, state, hash FROM toedac.events
WHERE originator_id = %s AND originator_version > %s ORDER BY 1 LIMIT 5000;

-- name: drop_snapshots
DELETE FROM toedac.snapshots WHERE originator_id = coalesce(%(task)s, originator_id);

-- name: blob
SELECT content FROM toedac.blobs WHERE hash = %s;

-- name: blobs
SELECT hash, content FROM toedac.blobs WHERE hash = ANY(%s);

-- name: keep_blobs
SELECT toedac.keep_blobs(%b::text[], %b::bytea[]);

-- name: tombstones
SELECT DISTINCT ON (hash) hash, at, actor, reason, pruned FROM (
    SELECT hash, at, actor, reason, local, false AS pruned FROM toedac.tombstones
    UNION ALL
    SELECT hash, at, actor, '', false, true FROM toedac.pruned
) t
WHERE hash = ANY(%s) AND (local OR NOT %s)
  AND NOT EXISTS (SELECT FROM toedac.blobs WHERE hash = t.hash)
ORDER BY hash, local DESC, pruned DESC, at;

-- name: blob_sizes
SELECT hash, octet_length(content) AS size FROM toedac.blobs WHERE hash = ANY(%s);

-- name: erasures
SELECT concat_ws(
    ' ', current_database(), 'toedac.blobs'::regclass::oid,
    (SELECT batches FROM toedac.pruning), count(*), extract(epoch FROM max(at))
) AS mark
FROM toedac.tombstones;

-- name: sound_blobs
SELECT hash FROM toedac.blobs WHERE hash = ANY(%s) AND encode(sha256(content), 'hex') = hash;

-- name: renew_lease
INSERT INTO toedac.leases VALUES (%s, clock_timestamp() + make_interval(secs => %s), %s)
ON CONFLICT (runner) DO UPDATE SET expires = excluded.expires, expires_awake = excluded.expires_awake;

-- name: lease_left
SELECT extract(epoch FROM expires - clock_timestamp())::float AS seconds, expires_awake
FROM toedac.leases WHERE runner = %s;

-- name: drop_lease
DELETE FROM toedac.leases WHERE runner = %s OR expires < now() - interval '1 day';

-- name: put_live
INSERT INTO toedac.live_output VALUES (%s, %s, %s, %s, %s, %s)
ON CONFLICT (turn) DO UPDATE SET total = excluded.total, lines = excluded.lines;

-- name: drop_live
DELETE FROM toedac.live_output o
WHERE turn = %s OR NOT EXISTS (SELECT FROM toedac.leases l WHERE l.runner = o.runner AND expires > now());

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('toedac.' || %s));

-- name: ahead
SELECT count(*) AS events, max(notification_id) AS last, array_agg(DISTINCT topic) AS topics
FROM (SELECT * FROM toedac.events WHERE notification_id > %s ORDER BY notification_id LIMIT %s) batch;

-- name: rewind
DELETE FROM toedac.tracking WHERE starts_with(application_name, %s);

-- name: rehearse
SAVEPOINT rehearsal;

-- name: end_rehearsal
ROLLBACK TO SAVEPOINT rehearsal;

-- name: imported
SELECT FROM toedac.imported WHERE task = %s;

-- name: add_tombstone
INSERT INTO toedac.tombstones VALUES (%s, %s, %s, %s, %s);

-- name: tasks_mentioning
-- In an event itself, or in a large event's data or a checkpoint, or in a checkpoint in such data.
WITH RECURSIVE mentioned (hash) AS (
    SELECT %(hash)s::text COLLATE "C"
    UNION
    SELECT b.hash FROM mentioned m, toedac.blobs b
    WHERE CASE WHEN substr(b.content, 1, 2) = '{"' THEN position(m.hash::bytea IN b.content) > 0 END
), texts AS (
    SELECT DISTINCT originator_id, found[1] AS hash
    FROM toedac.events, regexp_matches(encode(state, 'escape'), '"([0-9a-f]{64})"', 'g') found
)
SELECT originator_id AS id FROM toedac.events
WHERE originator_version = 1 AND topic = 'task.created'
  AND originator_id IN (SELECT originator_id FROM texts JOIN mentioned USING (hash))
ORDER BY notification_id;

-- name: nearest_of_topics
-- Backwards from that version, and then forwards.
SELECT originator_version AS version FROM toedac.events
WHERE originator_id = %(task)s AND topic = ANY(%(topics)s)
ORDER BY originator_version > %(version)s, abs(originator_version - %(version)s);

-- name: last_position
SELECT coalesce(max(notification_id), 0) AS position FROM toedac.events;

-- name: version_by_position
SELECT max(originator_version) AS version FROM toedac.events
WHERE originator_id = %s AND notification_id <= %s;

-- name: last_versions
SELECT originator_id AS id, max(originator_version) AS version FROM toedac.events
WHERE originator_id = ANY(%s) GROUP BY 1;

-- name: interleaving
-- The last event of each run that one of these streams has to itself.
SELECT id, version FROM (
    SELECT originator_id AS id, originator_version AS version, notification_id,
           lead(originator_id) OVER (ORDER BY notification_id) AS next
    FROM toedac.events WHERE originator_id = ANY(%s) AND notification_id <= %s
) AS events
WHERE next IS DISTINCT FROM id ORDER BY notification_id;

-- name: backend
SELECT pg_backend_pid();

-- name: limit_idling
SELECT set_config('idle_in_transaction_session_timeout', %s, true);

-- name: readable_styles
SELECT set_config('DateStyle', 'ISO', false), set_config('IntervalStyle', 'postgres', false);

-- name: usual_settings
-- RESET would go back to the client's values. initdb gives both zones the same one.
SELECT set_config('DateStyle', 'ISO, MDY', false), set_config('geqo', 'on', false),
    set_config('TimeZone', current_setting('log_timezone'), false);

-- name: unrevoked_permissions
SELECT originator_id AS stream, topic, state, hash FROM toedac.events given
WHERE originator_version = 1 AND topic = 'permission.given'
  AND originator_id >= %(prefix)s AND originator_id < %(prefix)s || '~'
  AND NOT EXISTS (
      SELECT FROM toedac.events WHERE originator_id = given.originator_id AND originator_version = 2
  )
ORDER BY notification_id;

-- name: streams_from
SELECT originator_id AS stream FROM toedac.events
WHERE originator_version = 1 AND originator_id >= %(prefix)s AND originator_id < %(prefix)s || '~'
ORDER BY notification_id DESC LIMIT %(limit)s;
