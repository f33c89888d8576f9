"""The event log, blobs and leases in PostgreSQL, and the embedded server."""
