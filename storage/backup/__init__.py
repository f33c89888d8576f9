"""Backups of the whole database: an archive of pg_dump, with a label at its end."""
