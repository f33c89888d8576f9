-- What the HTTP API keeps. Secrets are stored as their SHA-256.

CREATE TABLE toedac.tokens (
    hash text PRIMARY KEY,
    name text NOT NULL,
    role text NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    revoked timestamptz
);
CREATE UNIQUE INDEX ON toedac.tokens (name) WHERE revoked IS NULL;

-- A browser's cookie, which stands for a token.
CREATE TABLE toedac.sign_ins (
    hash text PRIMARY KEY,
    token text NOT NULL REFERENCES toedac.tokens,
    expires timestamptz NOT NULL
);

-- A write that carried an Idempotency-Key. It has no status until it is answered.
CREATE TABLE toedac.idempotency (
    caller text NOT NULL,
    key text NOT NULL,
    request text NOT NULL,
    claimant jsonb NOT NULL,
    status integer,
    body bytea,
    created timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (caller, key)
);
CREATE INDEX ON toedac.idempotency (created);
