"""Forking a task, moving it as plain files, and erasing what should not have been stored."""
