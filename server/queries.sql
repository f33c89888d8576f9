-- name: forget_old_keys
DELETE FROM toedac.idempotency WHERE created < now() - %s;

-- name: claim_key
INSERT INTO toedac.idempotency (caller, key, request, claimant)
VALUES (%(caller)s, %(key)s, %(request)s, %(claimant)s) ON CONFLICT DO NOTHING;

-- name: key
SELECT request, claimant, status, body FROM toedac.idempotency
WHERE caller = %(caller)s AND key = %(key)s;

-- name: settle_key
UPDATE toedac.idempotency SET status = %(status)s, body = %(body)s
WHERE caller = %(caller)s AND key = %(key)s AND claimant = %(claimant)s;

-- name: release_key
DELETE FROM toedac.idempotency
WHERE caller = %(caller)s AND key = %(key)s AND claimant = %(claimant)s;

-- name: log_end
SELECT coalesce(max(notification_id), 0) AS position FROM toedac.events;
