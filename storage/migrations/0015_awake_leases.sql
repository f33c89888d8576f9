-- The lease's end by the monotonic clock of the runner's machine, which stands still in its sleep.
ALTER TABLE toedac.leases ADD COLUMN expires_awake float8;
