"""Going on with a thread: what a follow-up inherits, and from which tasks."""
