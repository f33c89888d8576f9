-- name: batches
SELECT batches FROM toedac.pruning;

-- name: claim_checkpoint
SELECT toedac.claim(%s, %s, %b) AS batches;

-- name: claim_task
INSERT INTO toedac.claims (task) SELECT %s FROM pg_advisory_xact_lock_shared(hashtext('toedac.prune'))
RETURNING id;

-- name: claims
-- A claim to a whole task that is a day old was left by a process that died.
SELECT id, task, checkpoint, checkpoint IS NULL AND at < now() - interval '1 day' AS lapsed
FROM toedac.claims WHERE id > %s ORDER BY id;

-- name: drop_claims
DELETE FROM toedac.claims WHERE id = ANY(%s);

-- name: hold_off_prunes
SELECT pg_advisory_xact_lock_shared(hashtext('toedac.prune'));

-- name: hold_off_writers
-- It does not queue, since writers would then queue behind it.
SELECT pg_try_advisory_xact_lock(hashtext('toedac.prune')) AS locked;

-- name: weights
SELECT hash, octet_length(content) AS size, pg_column_size(content) AS stored
FROM toedac.blobs WHERE hash = ANY(%s);

-- name: mark_pruned
INSERT INTO toedac.pruned SELECT unnest(%s::text[]), %s, %s, %s
ON CONFLICT (hash) DO UPDATE SET at = excluded.at, actor = excluded.actor, local = excluded.local;

-- name: count_batch
UPDATE toedac.pruning SET batches = batches + 1, loose_bytes = loose_bytes + %s;

-- name: blobs_on_disk
SELECT pg_total_relation_size('toedac.blobs') AS bytes, pg_relation_filenode('toedac.blobs') AS file,
       loose_bytes AS loose, (SELECT count(*) FROM toedac.leases WHERE expires > now()) AS runners
FROM toedac.pruning;

-- name: vacuum
VACUUM (ANALYZE) toedac.blobs, toedac.claims;

-- name: rewrite
VACUUM (FULL, SKIP_LOCKED) toedac.blobs;

-- name: rewritten
UPDATE toedac.pruning SET loose_bytes = greatest(loose_bytes - %s, 0);

-- name: checkpoint
CHECKPOINT;

-- name: tables
SELECT relname AS name, pg_total_relation_size(oid) AS bytes FROM pg_class
WHERE relnamespace = 'toedac'::regnamespace AND relkind = 'r';

-- name: stored_bytes
SELECT coalesce(sum(pg_column_size(content)), 0)::bigint AS bytes FROM toedac.blobs
WHERE %(keys)s::text[] IS NULL OR hash = ANY(%(keys)s);
