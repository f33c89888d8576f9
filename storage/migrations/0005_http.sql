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
