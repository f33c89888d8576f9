"""Driving submitted tasks. Jobs only wake a worker; a task belongs to whoever has its lease."""
