-- name: add_token
INSERT INTO toedac.tokens (hash, name, role) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING;

-- name: token
SELECT name, role, created FROM toedac.tokens WHERE hash = %s AND revoked IS NULL;

-- name: tokens
SELECT name, role, created FROM toedac.tokens WHERE revoked IS NULL ORDER BY created;

-- name: revoke_token
UPDATE toedac.tokens SET revoked = now() WHERE name = %s AND revoked IS NULL
RETURNING name, role, created;

-- name: sign_in
WITH swept AS (DELETE FROM toedac.sign_ins WHERE expires < now())
INSERT INTO toedac.sign_ins VALUES (%s, %s, now() + %s) ON CONFLICT DO NOTHING;

-- name: signed_in
SELECT t.name, t.role FROM toedac.sign_ins s JOIN toedac.tokens t ON t.hash = s.token
WHERE s.hash = %s AND s.expires > now() AND t.revoked IS NULL;

-- name: sign_out
DELETE FROM toedac.sign_ins WHERE hash = %s;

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
